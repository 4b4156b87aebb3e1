import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { startEngine } from '../../test/support/embedded-engine.js';
import { CLI } from '../../test/support/host/process.js';
import { type JsonCaller, jsonCaller } from './json-caller.js';
import { peakMbIn } from './peak-memory.js';

export interface Usage {
  cpuMs: number;
  /** The most that it has ever held. */
  peakResidentMb: number;
}

export interface MeasuredService extends Pick<JsonCaller, 'call'> {
  url: string;
  /** Its data folder. */
  data: string;
  /** Of the service's process. */
  usage(): Promise<Usage>;
  pid(): number | undefined;
  /** Ends it, until `restart`. */
  pause(): Promise<unknown>;
  restart(): Promise<void>;
  stop(): Promise<void>;
}

const REPORT_CPU = `process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send((user + system) / 1000);
});`;

/** `statehouse serve` with its default settings, on an empty folder. */
export async function startMeasuredService(
  settings?: (url: string) => Record<string, string>,
): Promise<MeasuredService> {
  const probe = `data:text/javascript,${encodeURIComponent(REPORT_CPU)}`;
  const engine = await startEngine({ command: ['--import', probe, CLI, 'serve'] });
  if (settings) await engine.restart(settings(engine.url));
  const { call, close } = jsonCaller(engine.url);
  return {
    url: engine.url,
    data: engine.data,
    call,
    async usage() {
      const { child } = engine.process();
      child.send('usage');
      const [cpuMs] = await once(child, 'message');
      return { cpuMs, peakResidentMb: peakMbIn(readFileSync(`/proc/${child.pid}/status`, 'utf8')) };
    },
    pid: () => engine.process().child.pid,
    pause: () => engine.process().end('SIGTERM'),
    restart: () => engine.restart(),
    async stop() {
      await close();
      await engine.stop();
    },
  };
}
