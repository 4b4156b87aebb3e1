const KEY = 'statehouse.authorization';
/**
 * Changes with each logout. A tab that showed another site at that moment heard nothing, so each tab notes the
 * value at its login, and compares.
 */
const LOGOUT = 'statehouse.logout';
const lastLogout = (): string => localStorage.getItem(LOGOUT) ?? '';

/** Lets a link opened in a new tab use this tab's login, with nothing written to disk for longer than a tab lives. */
let otherTabs: BroadcastChannel | undefined;
type Message = { kind: 'ask' } | { kind: 'offer'; value: string } | { kind: 'logged-out' };
const tell = (message: Message): void => otherTabs?.postMessage(message);

let changed = (): void => {};

/** `listener` is told when credentials are lost, or arrive from another tab. */
export function watchCredentials(listener: () => void): void {
  changed = listener;
  otherTabs = new BroadcastChannel(KEY);
  otherTabs.onmessage = ({ data }: MessageEvent<Message>): void => {
    const own = authorization();
    if (data.kind === 'ask' && own !== null) tell({ kind: 'offer', value: own });
    if (data.kind === 'logged-out') {
      sessionStorage.removeItem(KEY);
      changed();
    }
    if (data.kind === 'offer' && own === null) {
      remember(data.value);
      changed();
    }
  };
  // Back can restore a page as it was, with all that it showed.
  addEventListener('pageshow', ({ persisted }) => persisted && changed());
  if (authorization() === null) tell({ kind: 'ask' });
}

export function authorization(): string | null {
  if ((sessionStorage.getItem(LOGOUT) ?? '') !== lastLogout()) sessionStorage.removeItem(KEY);
  return sessionStorage.getItem(KEY);
}

export function remember(value: string): void {
  sessionStorage.setItem(KEY, value);
  sessionStorage.setItem(LOGOUT, lastLogout());
}

export function basic(name: string, secret: string): string {
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${name}:${secret}`)))}`;
}

export function credentialsRefused(): void {
  if (authorization() === null) return;
  sessionStorage.removeItem(KEY);
  changed();
}

export function logOut(): void {
  credentialsRefused();
  localStorage.setItem(LOGOUT, String(Math.random()));
  tell({ kind: 'logged-out' });
}
