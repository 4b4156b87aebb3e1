import { basic, remember } from '../../../kit/dashboard/credentials.js';
import { h, show } from '../../../kit/dashboard/dom.js';
import { messageOf, request } from '../../../kit/dashboard/http.js';

export function loginPage(loggedIn: () => void): HTMLElement {
  const name = h('input', {
    name: 'username',
    autocomplete: 'username',
    autocapitalize: 'off',
    placeholder: 'Leave it empty for a token',
  });
  const secret = h('input', {
    name: 'password',
    type: 'password',
    autocomplete: 'current-password',
    required: true,
  });
  const fault = h('p', { class: 'notice bad', role: 'alert' });

  async function onsubmit(event: Event): Promise<void> {
    event.preventDefault();
    const [user, password] = [name.value.trim(), secret.value.trim()];
    const value = user === '' ? `Bearer ${password}` : basic(user, password);
    try {
      await request('GET', '/dashboard/api/session', { headers: { Authorization: value } });
      remember(value);
      loggedIn();
    } catch (error) {
      show(fault, messageOf(error));
      secret.select();
    }
  }

  queueMicrotask(() => name.focus());
  return h(
    'main',
    { class: 'login' },
    h(
      'form',
      { class: 'card', onsubmit },
      h('h1', { class: 'brand' }, 'Statehouse'),
      h('label', {}, 'Name', name),
      h('label', {}, 'Secret', secret),
      fault,
      h('button', { class: 'primary' }, 'Log in'),
    ),
  );
}
