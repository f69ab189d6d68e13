import { fromEvent } from 'rxjs';
import type { ChatOptions } from '../node.js';
import { createTransport } from '../transport/undici.js';
import { prepareAsking } from './ask.js';
import { EXIT } from './failure.js';
import type { Flags } from './flags.js';
import { readPromptWith } from './prompt.js';
import { readSchema, toOptions, toRequest, toTransportOptions } from './request.js';
import { isTerminal, print } from './screen.js';
import { chooseTools } from './tools.js';
import { compileLightly } from './tuning.js';

/** Does what the flags ask, and resolves to the exit code. What a plain run does not need is loaded on demand. */
export async function run(flags: Flags): Promise<number> {
  if (flags.help) print((await import('./options/help.js')).help());
  else if (flags.version) print(`${VERSION}\n`);
  else if (flags.completion) print((await import('./options/completion.js')).completion(flags.completion));
  else if (flags.models) await (await import('./queries/models.js')).listModels(flags);
  else return converse(flags);
  return EXIT.complete;
}

async function converse(flags: Flags): Promise<number> {
  const limits = toOptions(flags);
  const where = toTransportOptions(flags);
  const transport = createTransport(where);
  const attachments = flags.attach ? await (await import('./attachments.js')).readAttachments(flags.attach) : [];
  const onlyLooks = flags['dry-run'] || flags.count;
  const interactive = !flags.words && !flags['no-stdin'] && !onlyLooks && process.stdin.isTTY;
  const prompt = interactive ? undefined : await readPromptWith(attachments, flags);
  // Opened after stdin has ended, so that two runs in one pipeline can share a history.
  const mayKeep = flags.history || flags.continue || isTerminal('stdout');
  const shelf = mayKeep ? await (await import('./history/shelf.js')).openShelf(flags, onlyLooks) : undefined;
  const schema = await readSchema(flags);
  const request = await toRequest(flags, shelf?.saved, schema);
  const options: ChatOptions = { ...limits, ...(await chooseTools(flags)) };

  if (onlyLooks) {
    const look = flags.count
      ? (await import('./queries/count.js')).countTokens
      : (await import('./queries/dry-run.js')).dryRun;
    await look(where, request, options, prompt!, flags.json);
    return EXIT.complete;
  }

  const ask = await prepareAsking(transport, flags, schema);
  if (interactive) {
    await (await import('./chat/chat.js')).chat(flags, ask, { request, options, shelf, attachments });
    return EXIT.complete;
  }

  const approve = flags.approve ? (await import('./approval.js')).askOnTerminal() : undefined;
  const answered = ask({
    request,
    options: { ...options, approve, stop: fromEvent(process, 'SIGINT') },
    prompt,
    shelf,
  });
  compileLightly();
  return (await answered).code;
}
