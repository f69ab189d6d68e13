import { createTransport, ofType, stream } from 'claude-rx';
import { apiError, outline, reply, scriptedTransport } from 'claude-rx/testing';
import { describe, expect, it } from 'vitest';
import { withFallback } from './fallback.js';
import { all, KEY, refuses, request, standIn, streams } from './support.js';

describe('a fallback model', () => {
  it('answers an overloaded request at once, with its own response event', async () => {
    const { url, seen } = await standIn(refuses(529, 'overloaded_error'), streams(reply('Hello')));
    const transport = withFallback(createTransport({ apiKey: KEY, baseUrl: url }), 'second');
    const events = await all(stream(transport, request).pipe(ofType('response', 'retry', 'done')));
    expect(events).toMatchObject([{ status: 200 }, { reason: 'end_turn' }]);
    expect(seen.map(({ body }) => body.model)).toEqual(['first', 'second']);
  });

  it('leaves other failures, and its own, to the loop', async () => {
    const [busy, limited] = [529, 429].map((status) => apiError(status, { retryAfterMs: 1 }));
    const transport = scriptedTransport(limited, busy, busy, reply('Hello'));
    const labels = await all(stream(withFallback(transport, 'second'), request).pipe(outline('retry', 'done')));
    expect(labels).toEqual(['retry 1', 'retry 2', 'done end_turn']);
    expect(transport.requests.map(({ model }) => model)).toEqual(['first', 'first', 'second', 'first']);
  });
});
