import { watchCredentials } from '../../../kit/dashboard/credentials.js';
import { button, h } from '../../../kit/dashboard/dom.js';
import { ApiError, get, isOutage, messageOf } from '../../../kit/dashboard/http.js';
import type { Session } from '../../../kit/dashboard/shapes.js';
import { tick } from '../../../kit/dashboard/time.js';
import { frame } from './frame.js';
import { loginPage } from './login.js';

let current: AbortController | undefined;

async function start(): Promise<void> {
  current?.abort();
  current = new AbortController();
  const { signal } = current;
  const outcome = await get<Session>('/dashboard/api/session').then(
    (session) => ({ session }),
    (error: unknown) => ({ error }),
  );
  if (signal.aborted) return;
  if ('error' in outcome && isOutage(outcome.error)) setTimeout(() => signal.aborted || start(), 3000);
  document.title = 'Statehouse';
  document.body.replaceChildren(
    'session' in outcome ? frame(outcome.session, signal, start) : obstacle(outcome.error),
  );
}

function obstacle(error: unknown): HTMLElement {
  if (error instanceof ApiError && error.status === 401) return loginPage(start);
  const cause = h('p', { class: 'notice bad', role: 'alert' }, messageOf(error));
  return h('main', { class: 'login' }, h('div', { class: 'card' }, cause, button('Try again', start)));
}

watchCredentials(start);
setInterval(tick, 500);
void start();
