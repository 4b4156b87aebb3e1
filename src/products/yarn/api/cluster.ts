import type { ApiContext, Instance, Instances, RequestOptions, Services } from '../../../kit/index.js';
import { Problem, quote } from '../../../kit/index.js';
import { MACHINES, parseAppId, SCHEDULER } from '../ids.js';
import type { JobData, JobState } from '../machines/mr-job-data.js';
import type { TaskData } from '../machines/mr-task-actions.js';
import type { TaskAttemptData } from '../machines/mr-task-attempt-actions.js';
import type { AppData, AppState } from '../machines/rm-app-actions.js';
import type { AttemptData } from '../machines/rm-app-attempt-actions.js';
import type { RmContainerData } from '../machines/rm-container.js';
import type { NodeData, NodeState } from '../machines/rm-node-actions.js';
import type { SchedulerData } from '../machines/scheduler.js';
import { readYarnSettings, type YarnSettings } from '../settings.js';
import { type PrivateSpec, privateSpecSchema } from '../spec.js';
import { askToRepeat, hasCode } from './errors.js';

export type App = Instance<AppState, AppData>;
export type Job = Instance<JobState, JobData>;
export type Node = Instance<NodeState, NodeData>;

/** The instances that the routes read and write. */
export class Cluster {
  readonly settings: YarnSettings;
  readonly apps: Instances<AppState, AppData>;
  readonly attempts: Instances<string, AttemptData>;
  readonly containers: Instances<string, RmContainerData>;
  readonly nodes: Instances<NodeState, NodeData>;
  readonly jobs: Instances<JobState, JobData>;
  readonly tasks: Instances<string, TaskData>;
  readonly taskAttempts: Instances<string, TaskAttemptData>;
  readonly #schedulers: Instances<string, SchedulerData>;

  constructor(readonly services: Services) {
    this.settings = readYarnSettings(services.env);
    this.apps = services.instances(MACHINES.app);
    this.attempts = services.instances(MACHINES.attempt);
    this.containers = services.instances(MACHINES.rmContainer);
    this.nodes = services.instances(MACHINES.node);
    this.jobs = services.instances(MACHINES.job);
    this.tasks = services.instances(MACHINES.task);
    this.taskAttempts = services.instances(MACHINES.taskAttempt);
    this.#schedulers = services.instances(MACHINES.scheduler);
  }

  /** Made on first use, which is also when the cluster gets its id. */
  async scheduler(): Promise<SchedulerData> {
    const found = await this.#schedulers.find(SCHEDULER.id);
    if (found) return found.data;
    await this.#schedulers
      .create({ id: SCHEDULER.id, data: { cluster: Date.now() } }, { by: 'service' })
      .catch((error: unknown) => hasCode(error, 'exists') || askToRepeat(error));
    return (await this.#schedulers.get(SCHEDULER.id)).data;
  }

  async newAppId(options: RequestOptions): Promise<string> {
    await this.scheduler();
    for (;;) {
      const id = String(
        await this.#schedulers.call(SCHEDULER.id, { name: 'NEW_APPLICATION' }, options).catch(askToRepeat),
      );
      // A client may have made up an id rather than ask for one.
      if (!(await this.apps.find(id))) return id;
    }
  }

  /** The application that the route's `:id` names, directly or by its job. */
  async appIn(c: ApiContext): Promise<App> {
    const text = c.req.param('id') ?? '';
    const id = parseAppId(text);
    if (!id)
      throw new Problem(
        400,
        'invalid',
        `${quote(text)} is not an id such as application_1700000000000_0001.`,
      );
    const app = await this.apps.find(id);
    if (!app) throw new Problem(404, 'not-found', `${text} was not found.`);
    return app;
  }

  privateSpecOf({ data }: App): PrivateSpec {
    return privateSpecSchema.parse(JSON.parse(this.services.secrets.open(data.sealed)));
  }
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}
