import { once } from 'node:events';
import { Pool } from 'undici';
import { startEngine } from '../../test/support/embedded-engine.js';
import { CLI } from '../../test/support/host/process.js';

export interface Usage {
  cpuMs: number;
  /** The most that it has ever held. */
  peakResidentMb: number;
}

export interface MeasuredService {
  url: string;
  /** Its data folder. */
  data: string;
  /** Gives the parsed answer. Throws unless the status is 200 or 201. */
  call<Answer>(method: 'GET' | 'PUT' | 'POST', path: string, body?: unknown): Promise<Answer>;
  /** Of the service's process, by its own account. */
  usage(): Promise<Usage>;
  restart(): Promise<void>;
  stop(): Promise<void>;
}

const REPORT_USAGE = `process.on('message', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  process.send({ cpuMs: (userCPUTime + systemCPUTime) / 1000, peakResidentMb: (maxRSS * 1024) / 1e6 });
});`;

/** `statehouse serve` with its default settings, on an empty folder. */
export async function startMeasuredService(
  settings?: (url: string) => Record<string, string>,
): Promise<MeasuredService> {
  const probe = `data:text/javascript,${encodeURIComponent(REPORT_USAGE)}`;
  const engine = await startEngine({ command: ['--import', probe, CLI, 'serve'] });
  if (settings) await engine.restart(settings(engine.url));
  const pool = new Pool(engine.url);
  return {
    url: engine.url,
    data: engine.data,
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
    restart: () => engine.restart(),
    async stop() {
      await pool.destroy();
      await engine.stop();
    },
  };
}
