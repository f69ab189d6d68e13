import { createApi, type BatchRequest } from 'claude-rx/api';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, expectTypeOf, it, onTestFinished } from 'vitest';
import { collectDecisions, submitClaims, uploadPolicy } from './batch-extraction.js';
import { all, KEY, sendsJson, serve } from './support.js';

const PDF = Buffer.from('%PDF-1.7\n\xff\x00\xfe synthetic\n%%EOF', 'latin1');

const succeeded = (text: string, stop_reason = 'end_turn') => ({
  type: 'succeeded',
  message: { role: 'assistant', content: [{ type: 'text', text }], stop_reason },
});

const ODD_RESULTS: Record<string, object> = {
  claim_0: { type: 'errored', error: { type: 'error', error: { type: 'api_error', message: 'Try again' } } },
  claim_1: { type: 'expired' },
  claim_2: succeeded('{"covered":true,"clause":"1"}', 'refusal'),
  claim_3: succeeded('{"covered":tr', 'max_tokens'),
  claim_4: succeeded('{"covered":"yes","clause":"1"}'),
};

/** A synthetic API. Its one batch ends at the second poll, and its results are in reverse order. */
async function batchApi() {
  const calls: string[] = [];
  const forms: FormData[] = [];
  const requests: BatchRequest[] = [];
  const baseUrl = await serve(async (incoming, response) => {
    const call = `${incoming.method} ${incoming.url}`;
    const isRepeat = calls.includes(call);
    calls.push(call);
    const headers = { 'content-type': incoming.headers['content-type'] ?? '' };
    const body = new Response(new Uint8Array(await buffer(incoming)), { headers });
    switch (call) {
      case 'POST /v1/files':
        forms.push(await body.formData());
        return sendsJson({ id: 'file_1' })(response);
      case 'POST /v1/messages/batches':
        requests.push(...(await body.json()).requests);
        return sendsJson({ id: 'batch_1' })(response);
      case 'GET /v1/messages/batches/batch_1':
        response.setHeader('retry-after', '0');
        return sendsJson({ id: 'batch_1', processing_status: isRepeat ? 'ended' : 'in_progress' })(response);
      case 'GET /v1/messages/batches/batch_1/results':
        return response.end(requests.map(toResultLine).reverse().join('\n'));
      default:
        return response.writeHead(404).end();
    }
  });
  return { api: createApi({ apiKey: KEY, baseUrl }), calls, forms, requests };
}

function toResultLine({ custom_id }: BatchRequest): string {
  const result = ODD_RESULTS[custom_id] ?? succeeded(JSON.stringify({ covered: true, clause: `For ${custom_id}` }));
  return JSON.stringify({ custom_id, result });
}

it('uploads the PDF once, and gives each of 500 claims its own decision or failure', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'policy-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'policy.pdf'), PDF);
  const claims = Array.from({ length: 500 }, (_, at) => ({ id: `claim_${at}`, text: `Damage ${at}` }));
  const { api, calls, forms, requests } = await batchApi();

  const fileId = await uploadPolicy(api, join(folder, 'policy.pdf'));
  const outcomes = await all(collectDecisions(api, await submitClaims(api, fileId, claims)));

  expect(calls.filter((call) => call.startsWith('POST'))).toEqual(['POST /v1/files', 'POST /v1/messages/batches']);
  const file = forms[0].get('file') as File;
  expect([file.name, file.type, Buffer.from(await file.arrayBuffer())]).toEqual(['policy.pdf', 'application/pdf', PDF]);
  expect(requests.map(({ params }) => params.messages[0].content)).toMatchObject(
    claims.map(({ text }) => [{ type: 'document', source: { type: 'file', file_id: 'file_1' } }, { text }]),
  );
  expect(requests[0].params.output_config).toMatchObject({ format: { schema: { required: ['covered', 'clause'] } } });

  expect(outcomes.reverse()).toEqual([
    { id: 'claim_0', failure: 'Try again' },
    { id: 'claim_1', failure: 'expired' },
    { id: 'claim_2', failure: expect.stringContaining('refusal') },
    { id: 'claim_3', failure: expect.stringContaining('max_tokens') },
    { id: 'claim_4', failure: expect.stringContaining('covered') },
    ...claims.slice(5).map(({ id }) => ({ id, decision: { covered: true, clause: `For ${id}` } })),
  ]);
  for (const outcome of outcomes) {
    if ('decision' in outcome) expectTypeOf(outcome.decision).toEqualTypeOf<{ covered: boolean; clause: string }>();
  }
});
