// @vitest-environment jsdom
import { renderHook, waitFor } from '@testing-library/react';
import { converse } from 'claude-rx';
import { reply, scriptedTransport } from 'claude-rx/testing';
import { concat, NEVER } from 'rxjs';
import { expect, it, vi } from 'vitest';
import { request } from './support.js';
import { toResponse } from './to-response.js';
import { useAnswer } from './use-answer.js';

it('renders the reply in progress, and aborts the request on unmounting', async () => {
  const transport = scriptedTransport(concat(reply(['One', 'Two'], { cut: true }), NEVER));
  const fetch = vi.spyOn(globalThis, 'fetch').mockResolvedValue(toResponse(converse(transport, request)));
  const { result, unmount } = renderHook(() => useAnswer('/answer'));
  await waitFor(() => expect(result.current.reply?.content).toEqual([{ type: 'text', text: 'OneTwo' }]));
  const signal = fetch.mock.calls[0][1]?.signal;
  expect(signal?.aborted).toBe(false);
  unmount();
  expect(signal?.aborted).toBe(true);
});
