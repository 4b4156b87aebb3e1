import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { EngineOptions, RunningEngine } from './engine.js';
import { CLI, type HostProcess, spawnHost, temporaryFolder } from './host/process.js';

export interface EmbeddedOptions extends EngineOptions {
  /** A data folder to start from, instead of an empty one. `stop` removes it too. */
  data?: string;
  /** What Node runs, before the flags of `serve`. */
  command?: string[];
}

export interface EmbeddedEngine extends RunningEngine {
  data: string;
  /** The latest process. */
  process(): HostProcess;
}

/** Runs `statehouse serve` in a child process, which stops by itself if this process ends. */
export async function startEngine(options: EmbeddedOptions = {}): Promise<EmbeddedEngine> {
  const {
    data = temporaryFolder(),
    command = [CLI, 'serve', ...(options.entry ? ['--app', options.entry] : [])],
  } = options;
  const machines = options.machines ? ['--machines', options.machines] : [];
  const processes: HostProcess[] = [];
  const latest = () => processes.at(-1)!;
  let env = options.env;

  function launch(port: string): Promise<string> {
    processes.push(spawnHost([...command, '--port', port, '--data', data, ...machines], env));
    return latest().ready;
  }
  async function stop() {
    await latest().end('SIGKILL');
    await rm(data, { recursive: true, force: true });
  }

  const url = await launch('0').catch(async (error) => {
    await stop();
    throw error;
  });
  return {
    url,
    data,
    process: latest,
    stop,
    logs: () => processes.map((each) => each.output()).join(''),
    async storedBytes() {
      const files = (await readdir(data, { recursive: true, withFileTypes: true })).filter((entry) =>
        entry.isFile(),
      );
      return Buffer.concat(
        await Promise.all(files.map(({ parentPath, name }) => readFile(join(parentPath, name)))),
      );
    },
    async kill() {
      await latest().end('SIGKILL');
    },
    async restart(changes) {
      await latest().end('SIGTERM');
      env = { ...env, ...changes };
      // While the port was free, another test may have been given it for a moment.
      for (let triesLeft = 20; ; triesLeft--) {
        try {
          await launch(new URL(url).port);
          return;
        } catch (error) {
          if (triesLeft === 0 || !latest().output().includes('the port is in use')) throw error;
        }
      }
    },
  };
}
