import { z } from 'zod';
import { defineMachine, type Machine, type Step } from '../../../index.js';
import { appId, at, MACHINES } from '../ids.js';
import { MAX_APPLICATIONS, MAX_DEMAND } from '../limits.js';
import type { YarnSettings } from '../settings.js';
import { count, EXIT, type Size, sizeSchema } from '../work.js';
import { addLoad, misfit, nodeSchema, place, requestSchema } from './placement.js';
import { APPS_ROUTE, internalEvents, storedFormat, withNode } from './shared.js';

const data = z.object({
  format: storedFormat,
  /** The first number in every id. */
  cluster: z.number(),
  lastSerial: count.default(0),
  nodes: z.array(nodeSchema).default([]),
  /** Unfinished applications, oldest first, each with the containers that it may ask for at once. */
  apps: z.array(z.tuple([z.string(), count])).default([]),
  /** How many of those have been accepted. */
  admitted: count.default(0),
  queue: z.array(requestSchema).default([]),
});
export type SchedulerData = z.output<typeof data>;

const withSize = z.object({ size: sizeSchema });
const events = internalEvents(['NEW_APPLICATION', 'REVIEW'], {
  ADD_APPLICATION: withSize.extend({ app: z.string(), demand: count }),
  REMOVE_APPLICATION: z.object({ app: z.string() }),
  SET_NODE: withSize.extend({ node: z.string(), usable: z.boolean() }),
  REMOVE_NODE: withNode,
  REQUEST: withSize.extend({ container: z.string(), avoid: z.string().nullish() }),
  WITHDRAW: z.object({ container: z.string() }),
  RELEASE: withSize.extend(withNode.shape),
});

type On = Step<SchedulerData, unknown, 'RUNNING', keyof typeof events>;

function rejection({ apps, nodes }: SchedulerData, size: Size): string | undefined {
  if (apps.length < MAX_APPLICATIONS) return misfit(nodes, size);
  return `${MAX_APPLICATIONS} applications are unfinished already, which is the limit.`;
}

function admit(step: On): void {
  let demand = 0;
  for (const [index, [app, asked]] of step.data.apps.entries()) {
    demand += asked;
    if (demand > MAX_DEMAND) return;
    if (index < step.data.admitted) continue;
    step.send(at('app', app), 'APP_ACCEPTED');
    step.update({ admitted: index + 1 });
  }
}

/** Fails the requests that have waited in vain for a node large enough. */
function review(step: On): void {
  const { nodes, queue } = step.data;
  const kept = queue.filter(([container, memoryMb, vcores]) => {
    const diagnostics = misfit(nodes, { memoryMb, vcores });
    if (diagnostics)
      step.send(at('rmContainer', container), 'UNPLACEABLE', { exitStatus: EXIT.invalid, diagnostics });
    return !diagnostics;
  });
  step.update({ queue: kept });
}

/** Its routine commands are quiet: this one instance hears of every container that the cluster ever runs. */
export function scheduler({ placementWait }: YarnSettings): Machine {
  function schedule(step: On, changes: Partial<SchedulerData>): void {
    const { nodes, queue } = { ...step.data, ...changes };
    const { placed, hasMisfit, ...rest } = place(nodes, queue);
    step.quiet();
    step.update(rest);
    for (const { container, node } of placed) step.send(at('rmContainer', container), 'PLACED', { node });
    step.setDeadline(hasMisfit ? (step.deadline ?? step.now + placementWait) : null);
  }

  return defineMachine({
    name: MACHINES.scheduler,
    description: 'Places containers on nodes by free capacity, and queues the rest',
    unlisted: true,
    managedBy: APPS_ROUTE,
    data,
    events,
    initial: 'RUNNING',
    states: {
      RUNNING: { stable: true, timeout: { after: placementWait, event: 'REVIEW', override: () => null } },
    },
    transitions: [],
    commands: {
      NEW_APPLICATION(step) {
        step.quiet();
        step.update({ lastSerial: step.data.lastSerial + 1 });
        step.reply(appId(step.data.cluster, step.data.lastSerial));
      },
      ADD_APPLICATION(step) {
        const { app, size, demand } = step.payload;
        const diagnostics = rejection(step.data, size);
        step.quiet();
        if (diagnostics) step.send(at('app', app), 'APP_REJECTED', { diagnostics });
        else step.update({ apps: [...step.data.apps, [app, demand]] });
        admit(step);
      },
      REMOVE_APPLICATION(step) {
        const { apps, admitted } = step.data;
        const index = apps.findIndex(([app]) => app === step.payload.app);
        step.quiet();
        if (index < 0) return;
        step.update({ apps: apps.toSpliced(index, 1), admitted: index < admitted ? admitted - 1 : admitted });
        admit(step);
      },
      SET_NODE(step) {
        const { node: id, size, usable } = step.payload;
        const others = step.data.nodes.filter((node) => node.id !== id);
        const used = step.data.nodes.find((node) => node.id === id)?.used ?? [0, 0, 0];
        schedule(step, { nodes: [...others, { id, size: [size.memoryMb, size.vcores], used, usable }] });
      },
      REMOVE_NODE: (step) =>
        schedule(step, { nodes: step.data.nodes.filter(({ id }) => id !== step.payload.node) }),
      REQUEST(step) {
        const { container, size, avoid } = step.payload;
        schedule(step, { queue: [...step.data.queue, [container, size.memoryMb, size.vcores, avoid ?? '']] });
      },
      WITHDRAW: (step) =>
        schedule(step, { queue: step.data.queue.filter(([id]) => id !== step.payload.container) }),
      RELEASE(step) {
        const { node: id, size } = step.payload;
        schedule(step, {
          nodes: step.data.nodes.map((node) => (node.id === id ? addLoad(node, size, -1) : node)),
        });
      },
      REVIEW: review,
    },
  });
}
