import { once } from 'node:events';
import { Pool } from 'undici';
import { startEngine } from '../../test/support/embedded-engine.js';
import { CLI } from '../../test/support/host/process.js';

export const CLIENTS = 20;

export interface Usage {
  cpuMs: number;
  residentMb: number;
}

export interface MeasuredService {
  /** Gives the parsed answer. Throws unless the status is 200 or 201. */
  call<Answer>(method: 'GET' | 'PUT' | 'POST', path: string, body?: unknown): Promise<Answer>;
  /** Of the service's process, by its own account. */
  usage(): Promise<Usage>;
  stop(): Promise<void>;
}

const REPORT_USAGE = `process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send({ cpuMs: (user + system) / 1000, residentMb: process.memoryUsage.rss() / 1e6 });
});`;

/** `statehouse serve` with its default settings, on an empty folder. */
export async function startMeasuredService(): Promise<MeasuredService> {
  const probe = `data:text/javascript,${encodeURIComponent(REPORT_USAGE)}`;
  const engine = await startEngine({ command: ['--import', probe, CLI, 'serve'] });
  const pool = new Pool(engine.url);
  return {
    async call(method, path, body) {
      const headers = { 'content-type': 'application/json' };
      const answer = await pool.request({ method, path, headers, body: JSON.stringify(body) });
      const text = await answer.body.text();
      if (answer.statusCode > 201) throw new Error(`${method} ${path} gave ${answer.statusCode}: ${text}`);
      return JSON.parse(text);
    },
    async usage() {
      const { child } = engine.process();
      child.send('usage');
      return (await once(child, 'message'))[0];
    },
    async stop() {
      await pool.destroy();
      await engine.stop();
    },
  };
}

/** Shares the numbers from 0 among the clients for as long as `goOn` says. Gives how many were done. */
export async function inParallel(
  goOn: (next: number) => boolean,
  work: (number: number) => Promise<unknown>,
): Promise<number> {
  let next = 0;
  const client = async (): Promise<void> => {
    while (goOn(next)) await work(next++);
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  return next;
}

/** Every event leaves one state with a timeout for another, so it sets a new timer. */
export const WAITING_MACHINE = {
  initial: 'here',
  states: {
    here: { timeout: { after: '12h', event: 'expire' } },
    there: { timeout: { after: '12h', event: 'expire' } },
    expired: {},
  },
  transitions: [
    { from: 'here', event: 'move', to: 'there' },
    { from: 'there', event: 'move', to: 'here' },
    { from: ['here', 'there'], event: 'expire', to: 'expired' },
  ],
};
