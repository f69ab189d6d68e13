import { BadRequestException, Body, Controller, Get, HttpCode, Inject, Param, Post, Sse } from '@nestjs/common';
import { map, type Observable } from 'rxjs';
import { z } from 'zod';
import { MAX_PROMPT_LENGTH, type ChatEvent } from '../shared/chat.js';
import { SETTINGS, type Settings } from '../shared/settings.js';
import { ChatService } from './chat.service.js';

const PromptBody = z.strictObject({ text: z.string().max(MAX_PROMPT_LENGTH).regex(/\S/, 'The prompt is empty') });
const ApprovalBody = z.strictObject({ callId: z.string(), approved: z.boolean() });

/** The relay: events go down as SSE, and what the user does comes up as POSTs. No state ever comes up. */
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
  prompt(@Param('id') id: string, @Body() body: unknown): void {
    this.chats.prompt(id, parse(PromptBody, body).text);
  }

  @Post('chats/:id/approval')
  @HttpCode(204)
  approval(@Param('id') id: string, @Body() body: unknown): void {
    const { callId, approved } = parse(ApprovalBody, body);
    this.chats.answer(id, callId, approved);
  }

  @Post('chats/:id/retry')
  @HttpCode(204)
  retry(@Param('id') id: string): void {
    this.chats.retry(id);
  }

  @Post('chats/:id/stop')
  @HttpCode(204)
  stop(@Param('id') id: string): void {
    this.chats.stop(id);
  }
}

function parse<Value>(schema: z.ZodType<Value>, body: unknown): Value {
  const result = schema.safeParse(body);
  if (!result.success) throw new BadRequestException(z.prettifyError(result.error));
  return result.data;
}
