import { BadRequestException, Injectable, InternalServerErrorException } from '@nestjs/common';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { CHAT_ID, EMPTY_CHAT, type Chat } from '../shared/chat.js';

const FOLDER = 'chats';
const VERSION = 1;

const Turn = z.object({ content: z.union([z.string(), z.array(z.object({}))]) });

// Enough to tell a chat from any other file. The library checks the whole state when it resumes.
const StoredChat = z.object({
  version: z.literal(VERSION),
  state: z.object({
    busy: z.boolean(),
    messages: z.array(Turn),
    calls: z.record(z.string(), z.object({})),
    usage: z.object({}),
  }),
  past: z.array(z.union([Turn, z.object({ kind: z.string() })])),
  covered: z.int(),
  actionIds: z.array(z.string()).optional(),
});

/** Keeps each chat in a file. It is synchronous, so that a call is on disk as running before its tool starts. */
@Injectable()
export class ChatFiles {
  /** The stored chat, or an empty one. Throws if its file cannot be read, so that nothing is written over it. */
  read(id: string): Chat {
    const path = pathOf(id);
    if (!existsSync(path)) return EMPTY_CHAT;
    try {
      const stored: unknown = JSON.parse(readFileSync(path, 'utf8'));
      StoredChat.parse(stored);
      const { state, past, covered, actionIds } = stored as Chat;
      return { state, past, covered, actionIds };
    } catch (cause) {
      throw failure(`${path} cannot be read`, cause);
    }
  }

  /** Replaces the stored chat in one step: a crash leaves either the old one or the new one. */
  write(id: string, { state: { draft, ...state }, ...rest }: Chat): void {
    const path = pathOf(id);
    try {
      mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
      writeFileSync(`${path}.tmp`, JSON.stringify({ version: VERSION, state, ...rest }), { flush: true });
      renameSync(`${path}.tmp`, path);
    } catch (cause) {
      throw failure(`${path} cannot be written`, cause);
    }
  }
}

function pathOf(id: string): string {
  if (!CHAT_ID.test(id)) throw new BadRequestException('The id of a chat is a UUID in lower case');
  return join(FOLDER, `${id}.json`);
}

function failure(what: string, cause: unknown): Error {
  const why = cause instanceof z.ZodError ? `it is not a chat of version ${VERSION}` : (cause as Error).message;
  return new InternalServerErrorException(`${what}: ${why}`, { cause });
}
