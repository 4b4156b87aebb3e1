import { Hono } from 'hono';
import { z } from 'zod';
import type { ApiContext, ApiEnv, Instance } from '../../../kit/index.js';
import { masked, Problem, quote, readBody, readQuery } from '../../../kit/index.js';
import { jobId, taskAttemptId } from '../ids.js';
import type { TaskData } from '../machines/mr-task-actions.js';
import { range } from '../machines/shared.js';
import { originOf } from './app-routes.js';
import { type App, type Cluster, collect } from './cluster.js';
import { oneOf } from './fields.js';
import { jobBody } from './job-body.js';
import { countersView, jobView, taskAttemptView, taskView } from './job-views.js';
import { submit } from './submit.js';

const tasksQuery = z.object({ type: oneOf(['M', 'R']).optional() });

export function jobRoutes(cluster: Cluster): Hono<ApiEnv> {
  const routes = new Hono<ApiEnv>();
  const view = async (app: App): Promise<object> => jobView(app, await cluster.jobs.find(jobId(app.id)));

  async function appIn(c: ApiContext): Promise<App> {
    const app = await cluster.appIn(c);
    if (app.data.spec.kind !== 'job') throw new Problem(404, 'not-found', `${app.id} is not a job.`);
    return app;
  }

  async function taskIn(c: ApiContext): Promise<Instance<string, TaskData>> {
    const [app, id = ''] = [await appIn(c), c.req.param('task')];
    const task = await cluster.tasks.find(id);
    if (task?.data.app !== app.id)
      throw new Problem(404, 'not-found', `${jobId(app.id)} has no task ${quote(id)}.`);
    return task;
  }

  routes.post('/', async (c) => {
    const { submission, unused } = readBody(c, jobBody);
    const appId = await submit(cluster, c, submission);
    const id = jobId(appId);
    return masked({ job: { id, appId }, unused: unused.length > 0 ? unused : undefined }, 202, {
      Location: `${originOf(c)}/ws/v1/mapreduce/jobs/${id}`,
    });
  });

  routes.get('/', async () => {
    const job: object[] = [];
    for await (const app of cluster.apps.scan()) if (app.data.spec.kind === 'job') job.push(await view(app));
    return masked({ jobs: { job } });
  });

  routes.get('/:id', async (c) => masked({ job: await view(await appIn(c)) }));

  routes.get('/:id/counters', async (c) => {
    const id = jobId((await appIn(c)).id);
    const job = await cluster.jobs.find(id);
    return masked({ jobCounters: { id, counterGroup: countersView(job?.data.counters ?? []) } });
  });

  routes.get('/:id/tasks', async (c) => {
    const { type } = readQuery(c, tasksQuery);
    const tasks = await collect(cluster.tasks.scan({ labels: { app: (await appIn(c)).id } }));
    const task = tasks
      .filter(({ data }) => type === undefined || data.task.type.toUpperCase().startsWith(type))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    return masked({ tasks: { task: task.map(taskView) } });
  });

  routes.get('/:id/tasks/:task', async (c) => masked({ task: taskView(await taskIn(c)) }));

  routes.get('/:id/tasks/:task/attempts', async (c) => {
    const { app, task, attempts } = (await taskIn(c)).data;
    const found = await Promise.all(
      range(0, attempts).map((number) => cluster.taskAttempts.find(taskAttemptId(app, task, number))),
    );
    return masked({
      taskAttempts: { taskAttempt: found.flatMap((attempt) => (attempt ? [taskAttemptView(attempt)] : [])) },
    });
  });

  return routes;
}
