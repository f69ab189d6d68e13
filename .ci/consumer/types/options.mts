// Under `exactOptionalPropertyTypes`, an option still takes a value that may be missing.
import { chat, createTransport } from 'claude-rx';

declare const limit: number | undefined;

const { KEY, TOKEN, URL } = process.env;
const transport = createTransport({ apiKey: KEY, authToken: TOKEN, baseUrl: URL, maxReplySize: limit });
export const run = chat(transport, { model: 'claude-test', max_tokens: 1 }, { maxTurns: limit, maxRetries: limit });
