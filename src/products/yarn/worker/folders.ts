import { chmod, mkdir, readdir, readlink, rm, stat, symlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../../kit/index.js';

const LOGS_KEPT_MS = 3 * 3_600_000;
const CACHE_KEPT_MS = 7 * 86_400_000;

async function makeWritable(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
}

/** Commands leave read-only folders, as Go does in its module cache, and those cannot be emptied as they are. */
export async function removeTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 2 });
  try {
    await remove();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EACCES') throw error;
    await makeWritable(path);
    await remove();
  }
}

function isRunning(pid: number): boolean {
  try {
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** One worker's local files. */
export class Folders {
  readonly lock: string;

  constructor(readonly root: string) {
    this.lock = join(root, 'lock');
  }

  app = (app: string): string => join(this.root, 'apps', app);
  container = (app: string, container: string): string => join(this.app(app), container);
  resource = (app: string, index: number): string => join(this.app(app), 'resources', String(index));
  logs = (app: string, container = ''): string => join(this.root, 'logs', app, container);
  cached = (key: string): string => join(this.root, 'cache', key);

  /** False if a running worker has them. */
  async claim(): Promise<boolean> {
    await mkdir(this.root, { recursive: true, mode: 0o700 });
    for (;;) {
      // A link is made together with its content, so a worker that starts at the same moment never finds it empty.
      try {
        await symlink(String(process.pid), this.lock);
        return true;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      }
      const owner = await readlink(this.lock).catch(() => '0');
      if (isRunning(Number(owner))) return false;
      await this.release();
    }
  }

  release(): Promise<void> {
    return rm(this.lock, { force: true });
  }

  removeApps(): Promise<void> {
    return removeTree(join(this.root, 'apps'));
  }

  /** Removes old logs and cached files. Logs age from when their application last had a folder here. */
  async tidy(): Promise<void> {
    const list = (folder: string): Promise<string[]> => readdir(join(this.root, folder)).catch(() => []);
    const running = await list('apps');
    const now = new Date();
    for (const [folder, keptMs] of [
      ['logs', LOGS_KEPT_MS],
      ['cache', CACHE_KEPT_MS],
    ] as const) {
      for (const name of await list(folder)) {
        const path = join(this.root, folder, name);
        if (running.includes(name)) await utimes(path, now, now);
        else if ((await stat(path)).mtimeMs < now.getTime() - keptMs) await removeTree(path);
      }
    }
  }

  /** Why containers could not run here, or nothing. */
  async trouble(): Promise<string> {
    const probe = join(this.root, 'apps', '.probe');
    try {
      await mkdir(join(this.root, 'apps'), { recursive: true });
      await writeFile(probe, 'probe');
      await rm(probe, { force: true });
      return '';
    } catch (error) {
      return `The worker cannot write to its folder: ${messageOf(error)}`.slice(0, 1000);
    }
  }
}
