import { BadRequestException, Body, Controller, Get, HttpCode, Inject, Param, Post, Sse } from '@nestjs/common';
import type { ClaudeEvent } from 'claude-rx';
import { map, merge, of, type Observable } from 'rxjs';
import { z } from 'zod';
import { ChatService } from './chat.service.js';
import { SETTINGS, type Settings } from './settings.js';

const PromptBody = z.object({ text: z.string().trim().min(1) });
const ApprovalBody = z.object({ callId: z.string(), approved: z.boolean() });

/** The relay: events go down one SSE connection for each tab, and what the user does comes up as POSTs. */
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

  // Nest unsubscribes when the tab closes, and that is all the clean-up there is.
  @Sse('chats/:id/events')
  events(@Param('id') id: string): Observable<{ data: ClaudeEvent }> {
    // The ping follows the subscription, so it tells the page that its prompts will be heard.
    return merge(this.chats.events(id), of<ClaudeEvent>({ type: 'ping' })).pipe(map((event) => ({ data: event })));
  }

  @Post('chats/:id/prompt')
  @HttpCode(204)
  prompt(@Param('id') id: string, @Body() body: unknown): void {
    this.chats.controls(id).prompt$.next(parse(PromptBody, body).text);
  }

  @Post('chats/:id/approval')
  @HttpCode(204)
  approval(@Param('id') id: string, @Body() body: unknown): void {
    this.chats.controls(id).approval$.next(parse(ApprovalBody, body));
  }

  @Post('chats/:id/stop')
  @HttpCode(204)
  stop(@Param('id') id: string): void {
    this.chats.controls(id).stop$.next();
  }
}

function parse<Value>(schema: z.ZodType<Value>, body: unknown): Value {
  const result = schema.safeParse(body);
  if (!result.success) throw new BadRequestException(z.prettifyError(result.error));
  return result.data;
}
