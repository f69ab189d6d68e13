// What the first example of docs/library.md defines for the others.
declare const transport: import('claude-rx', { with: { 'resolution-mode': 'import' } }).Transport;
declare const request: import('claude-rx', { with: { 'resolution-mode': 'import' } }).MessageRequest;
