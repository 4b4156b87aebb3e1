import { logOut } from '../../../kit/dashboard/credentials.js';
import { button, h, show } from '../../../kit/dashboard/dom.js';
import { ApiError, get, messageOf } from '../../../kit/dashboard/http.js';
import { currentRoute } from '../../../kit/dashboard/links.js';
import type { MachineSummary, Session } from '../../../kit/dashboard/shapes.js';
import { instancePage } from './instance-page.js';
import { machinePage } from './machine-page.js';
import { navigation } from './navigation.js';
import { overviewPage } from './overview-page.js';
import type { Page } from './page.js';
import { poll } from './poll.js';
import { themeButton } from './theme.js';

/** The top bar and the page that the address names, until `signal` aborts. */
export function frame(session: Session, signal: AbortSignal, restart: () => void): HTMLElement {
  const nav = h('nav', { 'aria-label': 'Machines' });
  const banner = h('p', { class: 'notice bad banner', role: 'alert' });
  const main = h('main', { tabindex: -1 });
  const troubles = new Map<unknown, string>();
  let machines: readonly MachineSummary[] | undefined;
  let watchers: (() => void)[] = [];
  let visit: AbortController | undefined;

  function report(source: unknown, error: unknown): void {
    // Credentials may be set on a service that had none.
    if (session.local && error instanceof ApiError && error.status === 401) restart();
    if (error === undefined) troubles.delete(source);
    else troubles.set(source, messageOf(error));
    const [first] = troubles.values();
    show(banner, first && `${first} What you see may be out of date.`);
  }

  function open(): void {
    visit?.abort();
    visit = new AbortController();
    watchers = [];
    const { machine, id, query } = currentRoute();
    const page = pageUntil(AbortSignal.any([signal, visit.signal]));
    for (const dialog of document.querySelectorAll('dialog')) {
      dialog.remove();
      dialog.close();
    }
    page.watchMachines(() => show(nav, navigation(page.machines(), machine)));
    if (machine === undefined) main.replaceChildren(overviewPage(page));
    else main.replaceChildren(id ? instancePage(page, { machine, id }) : machinePage(page, machine, query));
  }

  function pageUntil(left: AbortSignal): Page {
    return {
      machines: () => machines ?? [],
      refreshMachines: () => readMachines(),
      watchMachines(listener): void {
        watchers.push(listener);
        listener();
      },
      poll(task): () => Promise<void> {
        left.addEventListener('abort', () => report(task, undefined));
        const trouble = (error: unknown): void => report(task, task.trouble?.(error) ? undefined : error);
        return poll({ ...task, trouble, signal: left });
      },
      setTitle(title): void {
        document.title = `${title} · Statehouse`;
      },
    };
  }

  const readMachines = poll({
    read: () => get<MachineSummary[]>('/dashboard/api/machines'),
    use(read): void {
      const first = machines === undefined;
      machines = read;
      if (first) open();
      else for (const watcher of watchers) watcher();
    },
    trouble: (error) => report(nav, error),
    signal,
  });

  async function navigate(): Promise<void> {
    if (machines) open();
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
    await readMachines();
  }
  addEventListener('hashchange', navigate, { signal });
  addEventListener('keydown', focusSearchOnSlash, { signal });

  const skip = button('Skip to the content', () => main.focus(), { class: 'skip' });
  const brand = h('a', { class: 'brand', href: '#/' }, 'Statehouse');
  return h('div', {}, h('header', { class: 'bar' }, skip, brand, nav, account(session)), banner, main);
}

function account({ local, name, role }: Session): HTMLElement {
  return h(
    'div',
    { class: 'account' },
    !local && h('span', { class: 'muted' }, `${name} (${role})`),
    themeButton(),
    !local && button('Log out', logOut, { class: 'quiet' }),
  );
}

function focusSearchOnSlash(event: KeyboardEvent): void {
  const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
  const search = document.querySelector<HTMLInputElement>('input[type=search]');
  if (event.key !== '/' || typing || !search) return;
  event.preventDefault();
  search.select();
}
