import { once } from 'node:events';
import { startEngine } from '../../test/support/embedded-engine.js';
import { CLI } from '../../test/support/host/process.js';
import { type JsonCaller, jsonCaller } from './json-caller.js';

export interface Usage {
  cpuMs: number;
  /** The most that it has ever held. */
  peakResidentMb: number;
}

export interface MeasuredService extends Pick<JsonCaller, 'call'> {
  url: string;
  /** Its data folder. */
  data: string;
  /** Of the service's process, by its own account. */
  usage(): Promise<Usage>;
  pid(): number | undefined;
  /** Ends it, until `restart`. */
  pause(): Promise<unknown>;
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
  const { call, close } = jsonCaller(engine.url);
  return {
    url: engine.url,
    data: engine.data,
    call,
    async usage() {
      const { child } = engine.process();
      child.send('usage');
      return (await once(child, 'message'))[0];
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
