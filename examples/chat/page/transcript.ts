import type { CallState, ContentBlock, State, ToolCall, Turn } from 'claude-rx';

/** A call that the state knows, or one that the model is still writing. */
export type ShownCall = Omit<CallState, 'status'> & { readonly status: CallState['status'] | 'writing' };

/** One thing to show: some text, or a tool call. */
export type Entry =
  | { readonly kind: 'text'; readonly role: Turn['role']; readonly text: string }
  | { readonly kind: 'call'; readonly call: ShownCall };

/** The finished turns and the reply in progress as one list. A tool's result is shown with its call. */
export function transcript({ messages, reply, calls }: State, partialCall: ToolCall | undefined): Entry[] {
  const toEntries = (role: Turn['role'], block: ContentBlock): Entry[] => {
    if (block.type === 'text') return [{ kind: 'text', role, text: block.text }];
    if (block.type !== 'tool_use') return [];
    const { id, name, input } = partialCall?.id === block.id ? partialCall : block;
    return [{ kind: 'call', call: calls[id] ?? { id, name, input, status: 'writing' } }];
  };

  return (reply ? [...messages, reply] : messages).flatMap(({ role, content }): Entry[] =>
    typeof content === 'string'
      ? [{ kind: 'text', role, text: content }]
      : content.flatMap((block) => toEntries(role, block)),
  );
}
