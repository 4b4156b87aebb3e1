import { link, mkdir, open, readFile, stat, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../../kit/index.js';
import { type LaunchOrder, paceFor, progressSchema, type ReportBody } from '../protocol.js';
import { type Assignment, RESULT_FILE, STATUS_FILE } from '../task/assignment.js';
import { resultSchema } from '../work.js';
import { baseEnvironment, launchOf } from './environment.js';
import { type Folders, removeTree } from './folders.js';
import { Logs } from './logs.js';
import { type Launch, type ProcessGroup, startGroup } from './process-group.js';

const TASK_PROGRAM = fileURLToPath(new URL('../task/main.js', import.meta.url));
const THIN_LOGS_EVERY_MS = 250;

/** What a worker gives each of its containers. */
export interface Site {
  readonly folders: Folders;
  readonly logLimitBytes: number;
  /** Goes before a container's program. */
  readonly isolation: readonly string[];
}

const readJson = (path: string): Promise<unknown> =>
  readFile(path, 'utf8')
    .then(JSON.parse)
    .catch(() => undefined);

/** One run of a command or a task, in its own folder and its own process group. */
export class Container {
  readonly #folder: string;
  readonly #cwd: string;
  readonly #logs: Logs;
  #group: ProcessGroup | undefined;
  #stopped = false;
  #lastStatus: string | undefined;

  constructor(
    private readonly order: LaunchOrder,
    private readonly node: string,
    private readonly site: Site,
  ) {
    const { folders, logLimitBytes } = site;
    this.#folder = folders.container(order.app, order.container);
    this.#cwd = join(this.#folder, 'work');
    this.#logs = new Logs(folders.logs(order.app, order.container), logLimitBytes);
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
      exitCode = this.#group ? await this.#thinLogsUntil(this.#group.ended) : null;
    } catch (cause) {
      error = messageOf(cause);
    }
    clearInterval(watch);
    this.#group = undefined;
    await this.#logs.trim().catch(() => undefined);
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
      ...(await this.#logs.tails()),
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
    const tails = await this.#logs.tails();
    if (this.#group)
      report({ kind: 'progress', container, ...progressSchema.safeParse(status).data, ...tails });
  }

  async #thinLogsUntil(ended: Promise<number>): Promise<number> {
    let thinning: Promise<unknown> | undefined;
    const timer = setInterval(() => {
      thinning ??= Promise.allSettled([this.#logs.thin()]).then(() => {
        thinning = undefined;
      });
    }, THIN_LOGS_EVERY_MS);
    try {
      return await ended;
    } finally {
      clearInterval(timer);
      await thinning;
    }
  }

  async #start(): Promise<void> {
    const { app, resources } = this.order;
    await mkdir(this.#cwd, { recursive: true });
    await mkdir(this.#logs.folder, { recursive: true });
    for (const [index, name] of resources.entries()) {
      const path = this.site.folders.resource(app, index);
      await ((await stat(path)).isDirectory() ? symlink : link)(path, join(this.#cwd, name));
    }

    const stdout = await open(join(this.#logs.folder, 'stdout'), 'a');
    const stderr = await open(join(this.#logs.folder, 'stderr'), 'a').catch(async (error: unknown) => {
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

  #program(): Pick<Launch, 'program' | 'env' | 'input'> {
    const { app, work, spec, maps, winners } = this.order;
    const { isolation } = this.site;
    const { variables, command } = launchOf(this.order, {
      node: this.node,
      cwd: this.#cwd,
      logs: this.#logs.folder,
    });
    if (spec.kind === 'command')
      return { program: [...isolation, '/bin/sh', '-c', command], env: variables, input: undefined };
    if (work.kind === 'command') throw new Error('A job has no command of its own.');
    const assignment: Assignment = {
      app,
      work,
      spec,
      maps,
      winners,
      environment: variables,
      scratch: this.#folder,
    };
    return {
      program: [...isolation, process.execPath, TASK_PROGRAM],
      env: baseEnvironment(this.#cwd),
      input: JSON.stringify(assignment),
    };
  }
}
