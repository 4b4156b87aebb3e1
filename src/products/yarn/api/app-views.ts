import type { Instance } from '../../../kit/index.js';
import { attemptId, jobId, MACHINES, masterContainerId } from '../ids.js';
import type { AttemptData } from '../machines/rm-app-attempt-actions.js';
import { type App, type Cluster, collect } from './cluster.js';

export const APP_STATES = [
  'NEW',
  'NEW_SAVING',
  'SUBMITTED',
  'ACCEPTED',
  'RUNNING',
  'FINISHED',
  'FAILED',
  'KILLED',
] as const;

export const hasEnded = ({ data }: App): boolean => data.finishedAt > 0;

/** Clients never see the states in which an application is on its way to a final one. */
export function shownState({ state, data }: App): string {
  if (state === 'FINISHING') return 'FINISHED';
  return state === 'KILLING' || state === 'FINAL_SAVING' ? data.shownState : state;
}

const instanceUrl = (origin: string, machine: string, id: string): string =>
  `${origin}/api/machines/${machine}/instances/${id}`;

function logsUrl(origin: string, { app, number, node }: AttemptData): string {
  return node === null ? '' : instanceUrl(origin, MACHINES.nmContainer, masterContainerId(app, number));
}

async function usageOf(cluster: Cluster, app: App): Promise<Record<string, number>> {
  if (hasEnded(app)) return { allocatedMB: -1, allocatedVCores: -1, runningContainers: -1 };
  const held = await collect(
    cluster.containers.scan({ states: ['ACQUIRED', 'RUNNING'], labels: { app: app.id } }),
  );
  return {
    allocatedMB: held.reduce((sum, { data }) => sum + data.needs.memoryMb, 0),
    allocatedVCores: held.reduce((sum, { data }) => sum + data.needs.vcores, 0),
    runningContainers: held.length,
  };
}

async function progressOf(cluster: Cluster, app: App): Promise<number> {
  if (hasEnded(app)) return 100;
  const job = app.data.spec.kind === 'job' ? await cluster.jobs.find(jobId(app.id)) : undefined;
  return (job?.data.progress ?? 0) * 100;
}

export async function appView(cluster: Cluster, app: App, origin: string): Promise<object> {
  const { id, createdAt, data } = app;
  const isJob = data.spec.kind === 'job';
  const attempt = isJob ? undefined : await cluster.attempts.find(attemptId(id, data.attempts));
  return {
    id,
    user: data.user,
    name: data.name,
    queue: data.queue,
    state: shownState(app),
    finalStatus: data.finalStatus,
    progress: await progressOf(cluster, app),
    trackingUI: hasEnded(app) ? 'History' : 'ApplicationMaster',
    trackingUrl: isJob
      ? `${origin}/ws/v1/mapreduce/jobs/${jobId(id)}`
      : instanceUrl(origin, MACHINES.app, id),
    diagnostics: data.diagnostics,
    clusterId: Number(id.split('_')[1]),
    applicationType: data.type,
    applicationTags: data.tags.join(','),
    priority: 0,
    startedTime: createdAt,
    launchTime: data.launchedAt,
    finishedTime: data.finishedAt,
    elapsedTime: (data.finishedAt || Date.now()) - createdAt,
    amContainerLogs: attempt ? logsUrl(origin, attempt.data) : '',
    amHostHttpAddress: attempt?.data.node ?? '',
    ...(await usageOf(cluster, app)),
    unmanagedApplication: isJob,
  };
}

export function attemptView(attempt: Instance<string, AttemptData>, origin: string): object {
  const { app, number, node, finishedAt, diagnostics } = attempt.data;
  return {
    id: number,
    appAttemptId: attempt.id,
    appAttemptState: attempt.state,
    startTime: attempt.createdAt,
    finishedTime: finishedAt,
    containerId: node === null ? '' : masterContainerId(app, number),
    nodeId: node ?? '',
    nodeHttpAddress: '',
    logsLink: logsUrl(origin, attempt.data),
    diagnostics,
  };
}
