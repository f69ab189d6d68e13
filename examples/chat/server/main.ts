import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { createTransport } from 'claude-rx';
import { fileURLToPath } from 'node:url';
import { withCues } from '../replay/cues.js';
import { SCENES } from '../replay/scenes.js';
import { ChatController } from './chat.controller.js';
import { ChatService, TRANSPORT } from './chat.service.js';
import { ownPageOnly } from './own-page-only.js';
import { SETTINGS, type Settings } from './settings.js';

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
    ChatService,
    { provide: SETTINGS, useValue: settings },
    { provide: TRANSPORT, useValue: replay ? withCues(transport) : transport },
  ],
})
class ChatModule {}

const app = await NestFactory.create<NestExpressApplication>(ChatModule, { logger: ['error', 'warn'] });
app.use(ownPageOnly);
app.useStaticAssets(fileURLToPath(new URL('../page', import.meta.url)));
await app.listen(Number(PORT || 3000), '127.0.0.1');
console.log(`Open ${await app.getUrl()}`);
