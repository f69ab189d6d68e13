import { InjectionToken } from '@angular/core';
import { CHAT_ID } from '../shared/chat';

/** The id of this tab's chat. It is kept in the address, so a reload or a bookmark leads back to the chat. */
export const CURRENT_CHAT = new InjectionToken<string>('current chat', {
  factory() {
    const given = new URLSearchParams(location.search).get('chat') ?? '';
    const id = CHAT_ID.test(given) ? given : crypto.randomUUID();
    history.replaceState(null, '', `?chat=${id}`);
    return id;
  },
});
