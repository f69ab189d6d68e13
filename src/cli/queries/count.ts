import { lastValueFrom, of, throwError } from 'rxjs';
import {
  chat,
  ClaudeError,
  type ChatOptions,
  type ChatRequest,
  type MessageRequest,
  type Prompt,
  type TransportOptions,
} from '../../node.js';
import { createApi, retrying } from '../../rest/api.js';
import { wrongUse } from '../failure.js';
import { print } from '../screen.js';

/** The fields that the endpoint takes. It refuses the others, such as `max_tokens`, which add no token. */
const COUNTED =
  'model messages system tools tool_choice thinking output_config cache_control speed mcp_servers context_management';

/** Prints how many input tokens the first request would have. */
export async function countTokens(
  where: TransportOptions,
  request: ChatRequest,
  options: ChatOptions,
  prompt: Prompt,
  json = false,
): Promise<void> {
  const first = await firstRequest(request, options, prompt);
  const fields = Object.fromEntries(COUNTED.split(' ').map((name) => [name, first[name]]));
  const call = { method: 'POST', path: 'messages/count_tokens', body: fields } as const;
  const { body } = await lastValueFrom(createApi(where).json(call).pipe(retrying(options)));
  if (typeof body.input_tokens !== 'number')
    throw new ClaudeError('protocol', 'The response holds no count of tokens.');
  print(`${JSON.stringify(json ? body : body.input_tokens)}\n`);
}

/** Builds the request by the real path, with a transport that only takes note of it. */
async function firstRequest(request: ChatRequest, options: ChatOptions, prompt: Prompt): Promise<MessageRequest> {
  const seen: MessageRequest[] = [];
  const takeNote = (sent: MessageRequest): ReturnType<typeof throwError> => {
    seen.push(sent);
    return throwError(() => wrongUse('Nothing is sent'));
  };
  const end = await lastValueFrom(of(prompt).pipe(chat(takeNote, request, options)));
  if (!seen[0]) throw wrongUse(end.type === 'error' ? end.error.message : 'There is no request to count.');
  return seen[0];
}
