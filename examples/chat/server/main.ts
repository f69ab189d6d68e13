import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { createTransport } from 'claude-rx';
import { fileURLToPath } from 'node:url';
import { withCues } from '../replay/cues.js';
import { SCENES } from '../replay/scenes.js';
import { MAX_PROMPT_LENGTH } from '../shared/chat.js';
import { SETTINGS, type Settings } from '../shared/settings.js';
import { ChatFiles } from './chat-files.js';
import { ChatController } from './chat.controller.js';
import { ChatService, TRANSPORT } from './chat.service.js';
import { ownPageOnly } from './own-page-only.js';

const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, ANTHROPIC_MODEL, PORT } = process.env;
const replay = process.argv.includes('--replay');
const transport = createTransport({ apiKey: ANTHROPIC_API_KEY, baseUrl: ANTHROPIC_BASE_URL });

const settings: Settings = {
  replay,
  model: ANTHROPIC_MODEL || 'claude-opus-5-5',
  suggestions: SCENES.filter(({ opening }) => replay || opening !== 'overloaded').map(({ prompt }) => prompt),
};

@Module({
  controllers: [ChatController],
  providers: [
    ChatFiles,
    ChatService,
    { provide: SETTINGS, useValue: settings },
    { provide: TRANSPORT, useValue: replay ? withCues(transport) : transport },
  ],
})
class ChatModule {}

const app = await NestFactory.create<NestExpressApplication>(ChatModule, { logger: ['error', 'warn'] });
app.use(ownPageOnly);
// JSON takes up to six bytes for a character.
app.useBodyParser('json', { limit: 6 * MAX_PROMPT_LENGTH + 100 });
app.useStaticAssets(fileURLToPath(new URL('../page', import.meta.url)));
await app.listen(Number(PORT || 3000), '127.0.0.1');
console.log(`Open ${await app.getUrl()}`);
