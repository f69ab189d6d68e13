// For Chromium. The server that serves this page prints the report.
import { endpoints } from './endpoints.mjs';

const report = await endpoints(globalThis.location.origin).catch((error) => error.stack);
await fetch('/report', { method: 'POST', body: report });
