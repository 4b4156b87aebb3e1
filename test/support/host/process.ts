import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../../../dist/src/cli/main.js', import.meta.url));

export interface HostProcess {
  child: ChildProcess;
  output(): string;
  /** The URL that it announces. Rejects with its output if it ends first. */
  ready: Promise<string>;
  /** Its exit code, or null if a signal ended it. */
  exited: Promise<number | null>;
  end(signal: NodeJS.Signals): Promise<number | null>;
}

export const temporaryFolder = () => mkdtempSync(join(tmpdir(), 'statehouse-'));

const LEAP_DAY = '0 0 0 29 2 *';

/** Schedules repair what was lost, which would hide the loss from a test. A test that needs one sets it. */
const RARE_SCHEDULES = {
  STATEHOUSE_SWEEP_SCHEDULE: LEAP_DAY,
  STATEHOUSE_RETENTION_SCHEDULE: LEAP_DAY,
  STATEHOUSE_ORPHAN_SCHEDULE: LEAP_DAY,
  STATEHOUSE_POWER_SYNC_SCHEDULE: LEAP_DAY,
};

/** The caller's own `STATEHOUSE_*` settings must not leak into a test. Benchmarks keep the real schedules. */
export function cleanEnvironment(env: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(STATEHOUSE|OTEL)_/.test(name));
  return { ...Object.fromEntries(inherited), ...(process.env.VITEST && RARE_SCHEDULES), ...env };
}

/** Runs Node with these arguments. The IPC channel makes a host stop when this process ends. */
export function spawnHost(args: string[], env: Record<string, string> = {}): HostProcess {
  const child = spawn(process.execPath, args, {
    env: cleanEnvironment(env),
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  return watch(child);
}

export function watch(child: ChildProcess): HostProcess {
  let output = '';
  const exited = new Promise<number | null>((resolve) => child.on('close', resolve));
  const ready = new Promise<string>((resolve, reject) => {
    let url: string | undefined;
    for (const stream of [child.stdout!, child.stderr!]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
        url ??= /listening on (https?:\S+)\n/.exec(output)?.[1];
        if (url) resolve(url);
      });
    }
    exited.then((code) => reject(new Error(`The service ended with code ${code}:\n${output}`)));
  });
  ready.catch(() => {});
  return {
    child,
    output: () => output,
    ready,
    exited,
    end(signal) {
      child.kill(signal);
      return exited;
    },
  };
}
