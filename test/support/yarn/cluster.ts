import { spawn } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { EngineOptions } from '../engine.js';
import { CLI, cleanEnvironment, temporaryFolder } from '../host/process.js';
import { eventually, eventuallyWhileBusy, httpClient, type Service, startService } from '../service.js';

export const APPS = '/ws/v1/cluster/apps';
export const JOBS = '/ws/v1/mapreduce/jobs';
export const TEN_MACHINES = [
  'rm-app',
  'rm-app-attempt',
  'rm-container',
  'rm-node',
  'nm-application',
  'nm-container',
  'nm-localized-resource',
  'mr-job',
  'mr-task',
  'mr-task-attempt',
];

/** Runs a program. With the IPC channel, a worker stops when this process ends. */
export function launch(program: string, args: string[], env: Record<string, string>, cwd?: string) {
  const child = spawn(program, args, {
    env: cleanEnvironment(env),
    cwd,
    stdio: ['ignore', 'pipe', 'pipe', args[1] === 'worker' ? 'ipc' : 'ignore'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]!.on('data', (chunk) => {
      output[name] += chunk;
    });
  }
  const ended = new Promise<typeof output & { code: number | null }>((resolve) =>
    child.on('close', (code) => resolve({ code, ...output })),
  );
  return { child, output, ended };
}

export interface WorkerOptions {
  name?: string;
  cores?: number;
  memory?: number;
  env?: Record<string, string>;
}

/** Workers and YARN's routes, for a service that is already running. `token` is an operator's. */
export function clusterOn(service: Pick<Service, 'url'>, token?: string) {
  const http = httpClient(service.url, token ? { authorization: `Bearer ${token}` } : {});
  const root = temporaryFolder();
  const env = { STATEHOUSE_URL: service.url, ...(token && { STATEHOUSE_TOKEN: token }) };
  const workers: ReturnType<typeof launch>[] = [];

  const cli = (args: string[], extra = {}) =>
    launch(process.execPath, [CLI, ...args], { ...env, ...extra }, root);
  const instanceUrl = (machine: string, id: string) => `/api/machines/yarn-${machine}/instances/${id}`;
  const instance = async (machine: string, id: string) => (await http.get(instanceUrl(machine, id))).body;

  function reaches(machine: string, id: string, ...states: string[]) {
    const get = async (path: string) => (await http.get(path)).body;
    return eventuallyWhileBusy(get, async () => {
      const body = await get(`${instanceUrl(machine, id)}?wait=${states}&timeout=5`);
      expect(states, `${id} is ${body.state}`).toContain(body.state);
      return body;
    });
  }

  async function accepted(path: string, body: object) {
    const answer = await http.post(path, body);
    expect(answer.status, answer.text).toBe(202);
    return answer.body;
  }

  return {
    ...http,
    root,
    env,
    cli,
    instance,
    reaches,
    /** A new, empty folder that every worker sees. */
    folder: () => mkdtempSync(join(root, 'shared-')),

    async startWorker({
      name = `w${workers.length + 1}`,
      cores = 2,
      memory = 4096,
      env,
    }: WorkerOptions = {}) {
      const flags = ['--name', name, '--cores', `${cores}`, '--memory', `${memory}`];
      const worker = cli(['worker', ...flags, '--folder', join(root, 'workers')], env);
      workers.push(worker);
      const node = await eventually(() => {
        const id = /Registered as (\S+),/.exec(worker.output.stdout)?.[1];
        if (!id) throw new Error(`The worker has not registered. ${worker.output.stderr}`);
        return id;
      });
      await eventually(async () => {
        const { availMemoryMB, usedMemoryMB } = (await http.get(`/ws/v1/cluster/nodes/${node}`)).body.node;
        expect(availMemoryMB + usedMemoryMB, 'the scheduler knows the node').toBe(memory);
      });
      const end = (signal: NodeJS.Signals = 'SIGTERM') => {
        worker.child.kill(signal);
        return worker.ended;
      };
      return { ...worker, node, end, folder: join(root, 'workers', name) };
    },

    /** Gives the application's id. `launch` is laid over its `am-container-spec`. */
    async submitApp(command: string, fields = {}, launch = {}): Promise<string> {
      const body = { 'am-container-spec': { commands: { command }, ...launch }, ...fields };
      return (await accepted(APPS, body))['application-id'];
    },
    /** Gives the id of the job's application. */
    submitJob: async (job: object): Promise<string> => (await accepted(JOBS, job)).job.appId,
    kill: (app: string) => http.put(`${APPS}/${app}/state`, { state: 'KILLED' }),
    job: async (app: string) => (await http.get(`${JOBS}/${jobOf(app)}`)).body.job,

    /** The application as the ResourceManager's API shows it, once it has ended. */
    async ended(app: string) {
      await reaches('rm-app', app, 'FINISHED', 'FAILED', 'KILLED');
      return (await http.get(`${APPS}/${app}`)).body.app;
    },
    async instancesOf(machine: string, app: string): Promise<any[]> {
      return (await http.get(`/api/machines/yarn-${machine}/instances?label=app%3D${app}&limit=1000`)).body
        .items;
    },
    async history(machine: string, id: string): Promise<any[]> {
      return (await http.get(`${instanceUrl(machine, id)}/history?limit=1000`)).body.items;
    },

    async stopWorkers() {
      for (const { child } of workers) child.kill('SIGKILL');
      await Promise.all(workers.map(({ ended }) => ended));
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export async function startCluster(options: EngineOptions & { token?: string } = {}) {
  const service = await startService(options);
  const cluster = clusterOn(service, options.token);
  async function stop() {
    await cluster.stopWorkers();
    await service.stop();
  }
  return { ...cluster, service, stop };
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

export const jobOf = (app: string) => app.replace('application', 'job');
export const attemptOf = (app: string, number = 1) =>
  `${app.replace('application', 'appattempt')}_00000${number}`;
export const masterOf = (app: string, number = 1) =>
  `${app.replace('application', 'container')}_0${number}_000001`;

/** A shell command that returns once a file exists. */
export const waitForFile = (path: string) => `until [ -e '${path}' ]; do sleep 0.1; done`;

export function readParts(output: string): string[] {
  const parts = readdirSync(output).filter((name) => name.startsWith('part-'));
  return parts.sort().map((name) => readFileSync(join(output, name), 'latin1'));
}

/** A process that has died and that nobody has reaped does not count. */
export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** The process ids that commands have appended to a file, once there are that many. */
export function pidsIn(path: string, count: number): Promise<number[]> {
  return eventually(() => {
    const pids = readFileSync(path, 'utf8').trim().split(/\s+/).map(Number);
    expect(pids).toHaveLength(count);
    return pids;
  });
}
