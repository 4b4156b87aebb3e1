import { z } from 'zod';
import type { Step } from '../../../index.js';
import { at, nmAppId, SCHEDULER } from '../ids.js';
import {
  type BriefOrder,
  briefOrderSchema,
  type Heartbeat,
  heartbeatSchema,
  queuedOrderSchema,
  type Report,
} from '../protocol.js';
import type { YarnSettings } from '../settings.js';
import { count, EXIT, sizeSchema } from '../work.js';
import { internalEvents, isIn, newsSchema, storedFormat, takeNews, without } from './shared.js';

export const LIVE_STATES = ['RUNNING', 'UNHEALTHY', 'DECOMMISSIONING'] as const;
export const ENDED_STATES = ['DECOMMISSIONED', 'LOST', 'REBOOTED', 'SHUTDOWN'] as const;
export type NodeState = 'NEW' | (typeof LIVE_STATES)[number] | (typeof ENDED_STATES)[number];

/** Orders for a silent worker must not fill its node. Logs that it was not told to remove go with age. */
const MOST_PURGES = 500;

export const nodeData = sizeSchema.extend({
  format: storedFormat,
  name: z.string(),
  protocol: count.default(1),
  trouble: z.string().default(''),
  heardAt: z.number().default(0),
  /** When a graceful decommission stops waiting. */
  leaveBy: z.number().default(0),

  /** Unfinished ones only. */
  apps: z.array(z.string()).default([]),
  containers: z.array(z.string()).default([]),
  /** Finished applications whose files the worker has yet to remove. */
  cleaning: z.array(z.string()).default([]),
  /** Those that the worker has not acknowledged. */
  orders: z.array(queuedOrderSchema).default([]),
  lastOrder: count.default(0),
  lastReport: count.default(0),
});
export type NodeData = z.output<typeof nodeData>;

const withApp = z.object({ app: z.string() });
const withContainer = z.object({ container: z.string() });
const admission = withApp.extend({ ...withContainer.shape, resources: count.default(0) });
const withWait = z.object({ waitMs: count.optional() });
type Admission = z.output<typeof admission>;

export const nodeEvents = internalEvents(
  [
    'STARTED',
    'RECONNECTED',
    'RECOMMISSION',
    'DECOMMISSION',
    'EXPIRE',
    'REBOOTING',
    'SHUTDOWN',
    'RESOURCE_UPDATE',
    'UPDATE_CONTAINER',
    'SIGNAL_CONTAINER',
    'FINISHED_CONTAINERS_PULLED_BY_AM',
    'DEADLINE',
    'PURGE',
  ],
  {
    NEWS: newsSchema,
    STATUS_UPDATE: heartbeatSchema,
    GRACEFUL_DECOMMISSION: withWait,
    CLEANUP_APP: withApp,
    CLEANUP_CONTAINER: withContainer,
    ADMIT: admission,
    FORGET: admission,
    ORDER: briefOrderSchema,
  },
);

type On<Payload = unknown> = Step<NodeData, Payload, NodeState, keyof typeof nodeEvents>;

const WHY_UNUSABLE: Partial<Record<NodeState, string>> = {
  UNHEALTHY: 'is unhealthy',
  DECOMMISSIONED: 'was decommissioned',
  LOST: 'was lost: its worker stopped sending heartbeats',
  REBOOTED: 'was replaced by a new worker of the same name',
  SHUTDOWN: 'was shut down',
};

function abort(step: On, container: string, event: 'KILL_CONTAINER' | 'ABANDON'): void {
  const diagnostics = `The node ${step.id} ${WHY_UNUSABLE[step.state]}.`;
  step.send(at('nmContainer', container), event, { exitStatus: EXIT.aborted, diagnostics });
}

function order(step: On, added: BriefOrder): void {
  const seq = step.data.lastOrder + 1;
  step.update({ lastOrder: seq, orders: [...step.data.orders, { ...added, seq }] });
  if (added.kind === 'clean') step.update({ cleaning: [...step.data.cleaning, added.app] });
}

function cleaned(step: On, app: string): void {
  step.update({ cleaning: without(step.data.cleaning, app) });
  step.send(at('nmApp', nmAppId(app, step.id)), 'CLEANED');
}

export function tellScheduler(step: On): void {
  const { memoryMb, vcores } = step.data;
  const usable = step.state === 'RUNNING';
  step.send(SCHEDULER, 'SET_NODE', { node: step.id, size: { memoryMb, vcores }, usable });
}

export function turnUnhealthy(step: On): void {
  step.noteError(step.data.trouble);
  tellScheduler(step);
  for (const container of step.data.containers) abort(step, container, 'KILL_CONTAINER');
}

export function deactivate(step: On): void {
  const { apps, containers, cleaning } = step.data;
  step.update({ apps: [], orders: [] });
  for (const app of cleaning) cleaned(step, app);
  step.send(SCHEDULER, 'REMOVE_NODE', { node: step.id });
  for (const container of containers) abort(step, container, 'ABANDON');
  for (const app of apps) {
    step.send(at('app', app), 'NODE_UPDATE', { node: step.id });
    step.send(at('nmApp', nmAppId(app, step.id)), 'FINISH_APPLICATION');
  }
}

const byHealth = ({ data }: On): 'RUNNING' | 'UNHEALTHY' => (data.trouble ? 'UNHEALTHY' : 'RUNNING');

export function started(step: On): 'RUNNING' | 'UNHEALTHY' {
  step.update({ heardAt: step.now });
  return byHealth(step);
}

const EVENT_FOR_REPORT = {
  progress: 'PROGRESS',
  exited: 'EXITED',
  downloaded: 'DOWNLOADED',
  'download-failed': 'DOWNLOAD_FAILED',
} as const;

function passOn(step: On, report: Report): void {
  if (report.kind === 'cleaned') cleaned(step, report.app);
  else if ('resource' in report)
    step.send(at('resource', report.resource), EVENT_FOR_REPORT[report.kind], report);
  else if (step.data.containers.includes(report.container)) {
    const container = at('nmContainer', report.container);
    if (report.kind === 'launched') step.send(container, 'NEWS', { event: 'CONTAINER_LAUNCHED' });
    else step.send(container, EVENT_FOR_REPORT[report.kind], report);
  }
}

function hear(step: On<Heartbeat>): void {
  const { received, trouble, reports } = step.payload;
  step.quiet();
  step.update({ trouble, heardAt: step.now, orders: step.data.orders.filter(({ seq }) => seq > received) });
  for (const report of reports) {
    if (report.seq <= step.data.lastReport) continue;
    step.update({ lastReport: report.seq });
    passOn(step, report);
  }
}

export function statusUpdate(step: On<Heartbeat>): 'RUNNING' | 'UNHEALTHY' {
  hear(step);
  step.renewTimeout();
  return byHealth(step);
}

/** The rows of DECOMMISSIONING, whose one deadline is the earlier of liveness and the end of the wait. */
export function draining({ nodeLiveness, decommissionWait }: YarnSettings): {
  begin(step: On<z.output<typeof withWait>>): void;
  statusUpdate(step: On<Heartbeat>): 'DECOMMISSIONING' | 'DECOMMISSIONED';
} {
  const setDeadline = (step: On): void =>
    step.setDeadline(Math.min(step.data.leaveBy, step.data.heardAt + nodeLiveness));
  return {
    begin(step): void {
      step.update({ leaveBy: step.now + (step.payload.waitMs ?? decommissionWait) });
      setDeadline(step);
      // An idle worker's next heartbeat may be a minute away.
      if (step.data.apps.length === 0) step.raise('DECOMMISSION');
    },
    statusUpdate(step): 'DECOMMISSIONING' | 'DECOMMISSIONED' {
      hear(step);
      const next = leaveIfIdle(step);
      if (next === 'DECOMMISSIONING') setDeadline(step);
      return next;
    },
  };
}

export function leaveIfIdle({ data }: On): 'DECOMMISSIONING' | 'DECOMMISSIONED' {
  return data.apps.length === 0 ? 'DECOMMISSIONED' : 'DECOMMISSIONING';
}

export function cleanUpApp(step: On<z.output<typeof withApp>>): void {
  const { app } = step.payload;
  step.note(app);
  step.update({ apps: without(step.data.apps, app) });
  step.send(at('nmApp', nmAppId(app, step.id)), 'FINISH_APPLICATION');
}

export function cleanUpContainer(step: On<z.output<typeof withContainer>>): void {
  step.note(step.payload.container);
  order(step, { kind: 'stop', ...step.payload });
}

/** These come once or more for each container, so they leave no history in a node that lives for years. */
export const commands = {
  NEWS: takeNews({ CLEANUP_CONTAINER: ENDED_STATES, CLEANUP_APP: ENDED_STATES }),
  ADMIT(step: On<Admission>): void {
    const { app, container, resources } = step.payload;
    const nmApp = at('nmApp', nmAppId(app, step.id));
    step.quiet();
    if (!isIn(step, 'RUNNING', 'DECOMMISSIONING')) {
      abort(step, container, 'ABANDON');
      return;
    }
    if (!step.data.apps.includes(app)) {
      step.update({ apps: [...step.data.apps, app] });
      step.spawn(nmApp, { app, node: step.id });
      step.send(at('app', app), 'APP_RUNNING_ON_NODE', { node: step.id });
    }
    step.update({ containers: [...step.data.containers, container] });
    step.send(nmApp, 'INIT_CONTAINER', { container, resources });
  },
  FORGET(step: On<Admission>): void {
    const { app, container } = step.payload;
    step.quiet();
    if (!step.data.containers.includes(container)) return;
    step.update({ containers: without(step.data.containers, container) });
    step.send(at('nmApp', nmAppId(app, step.id)), 'APPLICATION_CONTAINER_FINISHED', step.payload);
  },
  ORDER(step: On<BriefOrder>): void {
    const { payload } = step;
    step.quiet();
    if (payload.kind === 'purge' && step.data.orders.length >= MOST_PURGES) return;
    if (isIn(step, ...LIVE_STATES)) order(step, payload);
    else if (payload.kind === 'clean') cleaned(step, payload.app);
  },
  DEADLINE(step: On): void {
    step.quiet();
    step.raise(step.now >= step.data.leaveBy ? 'DECOMMISSION' : 'EXPIRE');
  },
  PURGE: (step: On): void => step.deleteInstance(),
};
