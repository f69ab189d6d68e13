import { defineTool, localTime, type Tool } from 'claude-rx';
import { appendFile } from 'node:fs/promises';
import { map, take, timer } from 'rxjs';
import { z } from 'zod';

// An Observable's earlier values are progress and its last is the result. Stop unsubscribes, which clears the timer.
const countdown = defineTool({
  name: 'countdown',
  description: 'Count down some seconds while the user watches.',
  input: z.object({ seconds: z.int().min(1).max(600) }),
  needsApproval: false,
  run: ({ seconds }) =>
    timer(0, 1000).pipe(
      take(seconds + 1),
      map((elapsed) => (elapsed < seconds ? `${seconds - elapsed} s left` : `${seconds} s have passed.`)),
    ),
});

const saveNote = defineTool({
  name: 'save_note',
  description: "Add a note to the user's notes.md. The user is asked first.",
  input: z.object({ title: z.string(), text: z.string() }),
  needsApproval: true,
  async run({ title, text }) {
    await appendFile('notes.md', `## ${title}\n\n${text}\n\n`);
    return 'Added to notes.md.';
  },
});

/** The tools that the model is offered. The user would be asked about any that has no `needsApproval: false`. */
export const TOOLS: readonly Tool[] = [{ ...localTime, needsApproval: false }, countdown, saveNote];
