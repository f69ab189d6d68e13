import {
  BadRequestException,
  Body,
  ConflictException,
  Controller,
  Get,
  Headers,
  HttpCode,
  Inject,
  Param,
  Post,
  Sse,
} from '@nestjs/common';
import type { IncomingHttpHeaders } from 'node:http';
import { map, type Observable } from 'rxjs';
import { z } from 'zod';
import { MAX_PROMPT_LENGTH, type ChatEvent } from '../shared/chat.js';
import { EXPECTS_REPLAY, SETTINGS, type Settings } from '../shared/settings.js';
import { ChatService } from './chat.service.js';

const PromptBody = z.strictObject({ text: z.string().max(MAX_PROMPT_LENGTH).regex(/\S/, 'The prompt is empty') });
const ApprovalBody = z.strictObject({ callId: z.string(), approved: z.boolean() });
const ActionId = z.uuid().default(() => crypto.randomUUID());

/** The relay. It sends events to the page as SSE, and takes the user's actions as POSTs. It never takes a state. */
@Controller('api')
export class ChatController {
  constructor(
    private readonly chats: ChatService,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  @Get('settings')
  getSettings(): Settings {
    return this.settings;
  }

  @Sse('chats/:id/events')
  events(@Param('id') id: string): Observable<{ data: ChatEvent }> {
    return this.chats.events(id).pipe(map((event) => ({ data: event })));
  }

  @Post('chats/:id/prompt')
  @HttpCode(204)
  prompt(@Param('id') id: string, @Headers() headers: IncomingHttpHeaders, @Body() body: unknown): void {
    const { text } = parse(PromptBody, body);
    this.startRun(id, headers, (actionId) => this.chats.prompt(id, actionId, text));
  }

  @Post('chats/:id/approval')
  @HttpCode(204)
  approval(@Param('id') id: string, @Headers() headers: IncomingHttpHeaders, @Body() body: unknown): void {
    const { callId, approved } = parse(ApprovalBody, body);
    this.startRun(id, headers, (actionId) => this.chats.answer(id, actionId, callId, approved));
  }

  @Post('chats/:id/retry')
  @HttpCode(204)
  retry(@Param('id') id: string, @Headers() headers: IncomingHttpHeaders): void {
    this.startRun(id, headers, (actionId) => this.chats.retry(id, actionId));
  }

  @Post('chats/:id/stop')
  @HttpCode(204)
  stop(@Param('id') id: string): void {
    this.chats.stop(id);
  }

  /** A run costs money. So an action that arrives twice starts one, and a page that expects a replay starts none. */
  private startRun(id: string, headers: IncomingHttpHeaders, start: (actionId: string) => void): void {
    const actionId = parse(ActionId, headers['idempotency-key']);
    if (this.chats.hasTaken(id, actionId)) return;
    if (headers[EXPECTS_REPLAY] && !this.settings.replay) {
      throw new ConflictException('The server now uses the live API, which costs money. Repeat it to go on.');
    }
    start(actionId);
  }
}

function parse<Value>(schema: z.ZodType<Value>, body: unknown): Value {
  const result = schema.safeParse(body);
  if (!result.success) throw new BadRequestException(z.prettifyError(result.error));
  return result.data;
}
