import { SECRET } from '../machines/endpoint.js';
import { eventually, type httpClient } from '../service.js';

/** An order that is charged, and refunded if it is cancelled meanwhile. */
export const order = (charge: string, refund = charge, hook: object = {}) => ({
  initial: 'placed',
  states: {
    placed: { timeout: { after: '1h', event: 'expire' } },
    charging: { hook: 'charge', stable: true },
    refunding: { hook: 'refund', stable: true },
    paid: { terminal: true },
    refunded: { terminal: true },
    expired: { terminal: true },
  },
  events: { amend: { accepts: ['address'] } },
  transitions: [
    { from: 'placed', event: 'pay', to: 'charging' },
    { from: 'placed', event: 'amend', to: 'placed' },
    { from: 'placed', event: 'expire', to: 'expired' },
    { from: 'charging', event: 'charged', to: 'paid' },
    { from: 'charging', event: 'again', to: 'charging', hook: 'charge' },
    { from: ['placed', 'charging'], event: 'cancel', to: 'refunding' },
    { from: 'refunding', event: 'refunded', to: 'refunded' },
  ],
  hooks: {
    charge: { url: charge, secret: SECRET, timeout: '4m', onSuccess: 'charged', ...hook },
    refund: { url: refund, secret: SECRET, onSuccess: 'refunded' },
  },
});

/** One instance, over HTTP. */
export function instanceOn(http: ReturnType<typeof httpClient>, machine: string, id: string) {
  const path = `/api/machines/${machine}/instances/${id}`;
  const show = async () => (await http.get(path)).body;
  return {
    path,
    show,
    create: (data?: object, headers = {}) =>
      http.post(`/api/machines/${machine}/instances`, { id, data }, headers),
    send: (event: string, data?: object, headers = {}) =>
      http.post(`${path}/events`, { event, data }, headers),
    post: (verb: string) => http.post(`${path}/${verb}`),
    history: async () => (await http.get(`${path}/history`)).body.items,
    until: (check: (shown: any) => void) => eventually(async () => check(await show())),
  };
}

export function gate<Value = void>() {
  let open!: (value: Value) => void;
  const opened = new Promise<Value>((resolve) => (open = resolve));
  return { opened, open };
}
