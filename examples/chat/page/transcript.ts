import type { CallState, ContentBlock, ToolCall, Turn } from 'claude-rx';
import { turnsAndNotes, type Chat, type Note } from '../shared/chat';

/** A call that the state knows, or one that the model is still writing. */
export type ShownCall = Omit<CallState, 'status'> & { readonly status: CallState['status'] | 'writing' };

/** One thing to show: some text, a tool call or a note. */
export type Entry =
  | { readonly kind: 'text'; readonly role: Turn['role']; readonly text: string }
  | { readonly kind: 'call'; readonly call: ShownCall }
  | Note;

/** The finished turns, the reply in progress and the notes as one list. A tool's result is shown with its call. */
export function transcript(chat: Chat, partialCall: ToolCall | undefined): Entry[] {
  const { reply, calls } = chat.state;

  const ofBlock = (role: Turn['role'], block: ContentBlock): Entry[] => {
    if (block.type === 'text') return [{ kind: 'text', role, text: block.text }];
    if (block.type !== 'tool_use') return [];
    const { id, name, input } = partialCall?.id === block.id ? partialCall : block;
    return [{ kind: 'call', call: calls[id] ?? { id, name, input, status: 'writing' } }];
  };
  const ofTurn = ({ role, content }: Turn<ContentBlock>): Entry[] =>
    typeof content === 'string'
      ? [{ kind: 'text', role, text: content }]
      : content.flatMap((block) => ofBlock(role, block));

  return [...turnsAndNotes(chat), ...(reply ? [reply] : [])].flatMap((item) => ('role' in item ? ofTurn(item) : item));
}
