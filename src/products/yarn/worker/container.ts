import { link, mkdir, open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../../kit/index.js';
import { LOG_TAIL_BYTES } from '../limits.js';
import { type LaunchOrder, paceFor, progressSchema, type ReportBody } from '../protocol.js';
import { type Assignment, RESULT_FILE, STATUS_FILE } from '../task/assignment.js';
import { resultSchema } from '../work.js';
import { type Folders, removeTree } from './folders.js';
import { type Launch, type ProcessGroup, startGroup } from './process-group.js';

const TASK_PROGRAM = fileURLToPath(new URL('../task/main.js', import.meta.url));

async function tailOf(path: string): Promise<string> {
  const file = await open(path).catch(() => undefined);
  if (!file) return '';
  try {
    const start = Math.max(0, (await file.stat()).size - LOG_TAIL_BYTES);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(LOG_TAIL_BYTES), 0, LOG_TAIL_BYTES, start);
    return buffer.toString('utf8', 0, bytesRead);
  } catch {
    return '';
  } finally {
    await file.close();
  }
}

const readJson = (path: string): Promise<unknown> =>
  readFile(path, 'utf8')
    .then(JSON.parse)
    .catch(() => undefined);

/** One run of a command or a task, in its own folder and its own process group. */
export class Container {
  readonly #folder: string;
  readonly #cwd: string;
  readonly #logs: string;
  #group: ProcessGroup | undefined;
  #stopped = false;
  #lastStatus: string | undefined;

  constructor(
    private readonly order: LaunchOrder,
    private readonly node: string,
    private readonly folders: Folders,
  ) {
    this.#folder = folders.container(order.app, order.container);
    this.#cwd = join(this.#folder, 'work');
    this.#logs = folders.logs(order.app, order.container);
  }

  /** Never rejects. Gives the report of its end, once its processes and its folder are gone. */
  async run(
    progressMs: number,
    report: (report: ReportBody) => void,
  ): Promise<Extract<ReportBody, { kind: 'exited' }>> {
    const { container, spec } = this.order;
    const ownTimeout = (spec.kind === 'job' && spec.taskTimeout) || Infinity;
    const watch = setInterval(() => this.#reportProgress(report), Math.min(progressMs, paceFor(ownTimeout)));
    let exitCode: number | null = null;
    let error = '';
    try {
      await this.#start();
      if (this.#group) report({ kind: 'launched', container });
      exitCode = (await this.#group?.ended) ?? null;
    } catch (cause) {
      error = messageOf(cause);
    }
    clearInterval(watch);
    this.#group = undefined;
    const result = resultSchema.safeParse(await readJson(join(this.#folder, RESULT_FILE))).data;
    // What is left here goes with the application's folder.
    await removeTree(this.#folder).catch(() => undefined);
    return {
      kind: 'exited',
      container,
      exitCode,
      error,
      result,
      stopped: this.#stopped,
      ...(await this.#tails()),
    };
  }

  stop(): void {
    this.#stopped = true;
    this.#group?.stop();
  }

  /** A command is alive while its process is. A task has to have moved since it was last asked. */
  async #reportProgress(report: (report: ReportBody) => void): Promise<void> {
    const { container, work } = this.order;
    const status = await readJson(join(this.#folder, STATUS_FILE));
    const hasMoved = JSON.stringify(status) !== this.#lastStatus;
    this.#lastStatus = JSON.stringify(status);
    if (work.kind !== 'command' && !hasMoved) return;
    const tails = await this.#tails();
    if (this.#group)
      report({ kind: 'progress', container, ...progressSchema.safeParse(status).data, ...tails });
  }

  async #tails(): Promise<{ stdout: string; stderr: string }> {
    return {
      stdout: await tailOf(join(this.#logs, 'stdout')),
      stderr: await tailOf(join(this.#logs, 'stderr')),
    };
  }

  async #start(): Promise<void> {
    const { app, resources } = this.order;
    await mkdir(this.#cwd, { recursive: true });
    await mkdir(this.#logs, { recursive: true });
    for (const [index, name] of resources.entries())
      await link(this.folders.resource(app, index), join(this.#cwd, name));

    const stdout = await open(join(this.#logs, 'stdout'), 'a');
    const stderr = await open(join(this.#logs, 'stderr'), 'a').catch(async (error: unknown) => {
      await stdout.close();
      throw error;
    });
    try {
      if (this.#stopped) return;
      this.#group = await startGroup({
        ...this.#program(),
        cwd: this.#cwd,
        stdout: stdout.fd,
        stderr: stderr.fd,
      });
      if (this.#stopped) this.#group.stop();
    } finally {
      await Promise.all([stdout.close(), stderr.close()]);
    }
  }

  /** Of the worker's own environment, which holds its credential, only PATH is passed on. */
  #program(): Pick<Launch, 'program' | 'env' | 'input'> {
    const { app, container, work, spec, size, maps, winners } = this.order;
    const base = { PATH: process.env.PATH ?? '/usr/bin:/bin', HOME: this.#cwd };
    const environment = {
      ...base,
      ...Object.fromEntries(this.order.environment),
      APPLICATION_ID: app,
      CONTAINER_ID: container,
      NODE_ID: this.node,
      LOG_DIRS: this.#logs,
      ...('attempt' in work && { ATTEMPT: String(work.attempt + (work.kind === 'task' ? 1 : 0)) }),
    };
    if (spec.kind === 'command')
      return { program: ['/bin/sh', '-c', spec.command], env: environment, input: undefined };
    if (work.kind === 'command') throw new Error('A job has no command of its own.');
    const assignment: Assignment = {
      app,
      work,
      spec,
      maps,
      winners,
      environment,
      memoryMb: size.memoryMb,
      scratch: this.#folder,
    };
    return { program: [process.execPath, TASK_PROGRAM], env: base, input: JSON.stringify(assignment) };
  }
}
