// The types of `claude-rx/api`. Compiling this file is the test.
import { localTime, type Message } from 'claude-rx';
import { createApi, type Batch, type FileMetadata, type Model } from 'claude-rx/api';
import { find, map, toArray, type Observable } from 'rxjs';
import { expectTypeOf } from 'vitest';

declare const limit: number | undefined;

// Under `exactOptionalPropertyTypes`, an option still takes a value that may be missing.
const api = createApi({ apiKey: process.env.KEY, baseUrl: process.env.URL, maxRetries: limit });

api.countTokens({ ...request, tools: [localTime] }).pipe(map(({ input_tokens }) => input_tokens.toFixed()));
api.countTokens({ model: 'any', messages: [] });
// @ts-expect-error A count needs messages.
api.countTokens({ model: 'any' });

expectTypeOf(api.models().pipe(find((model) => model.id === 'any'))).toEqualTypeOf<Observable<Model | undefined>>();
expectTypeOf(api.files.upload(new File([], 'a.pdf'))).toEqualTypeOf<Observable<FileMetadata>>();
// @ts-expect-error A path is not a file.
api.files.upload('a.pdf');
api.files.download('file_1').pipe(
  toArray(),
  map((chunks) => new Blob(chunks)),
);

expectTypeOf(api.batches.create([{ custom_id: 'a', params: request }])).toEqualTypeOf<Observable<Batch>>();
api.batches.results('batch_1').subscribe(({ result }) => {
  if (result.type === 'succeeded') expectTypeOf(result.message).toEqualTypeOf<Message>();
  if (result.type === 'errored') expectTypeOf(result.error.error.message).toBeString();
});
