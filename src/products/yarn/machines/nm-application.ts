import { z } from 'zod';
import { defineMachine, type Machine, type Step } from '../../../index.js';
import { at, MACHINES, resourceId } from '../ids.js';
import { count, EXIT } from '../work.js';
import {
  ignore,
  internalEvents,
  isIn,
  ofApplication,
  purge,
  range,
  stay,
  storedFormat,
  without,
} from './shared.js';

type State =
  | 'NEW'
  | 'INITING'
  | 'RUNNING'
  | 'FINISHING_CONTAINERS_WAIT'
  | 'APPLICATION_RESOURCES_CLEANINGUP'
  | 'FINISHED';

const data = z.object({
  format: storedFormat,
  app: z.string(),
  node: z.string(),
  resources: count.default(0),
  /** For each resource, how many instances it has had. A failed one is replaced when it is next needed. */
  cache: z.array(z.object({ generations: count, failed: z.boolean() })).default([]),
  /** Unfinished ones only. */
  containers: z.array(z.string()).default([]),
  purgeWhenFinished: z.boolean().default(false),
});

/** With the number of resources that it needs, which for a job's chores is none. */
const withContainer = z.object({ container: z.string(), resources: count.default(0) });
const events = internalEvents(
  [
    'INIT_APPLICATION',
    'APPLICATION_LOG_HANDLING_INITED',
    'APPLICATION_LOG_HANDLING_FAILED',
    'APPLICATION_LOG_HANDLING_FINISHED',
    'APPLICATION_INITED',
    'FINISH_APPLICATION',
    'APPLICATION_RESOURCES_CLEANEDUP',
    'CLEANED',
    'PURGE',
  ],
  {
    INIT_CONTAINER: withContainer,
    APPLICATION_CONTAINER_FINISHED: withContainer,
    EVICT: z.object({ index: count }),
  },
);

type On<Payload = unknown> = Step<z.output<typeof data>, Payload, State, keyof typeof events>;
type OnContainer = On<z.output<typeof withContainer>>;
type Finishing = 'FINISHING_CONTAINERS_WAIT' | 'APPLICATION_RESOURCES_CLEANINGUP';

const FINISHING = ['FINISHING_CONTAINERS_WAIT', 'APPLICATION_RESOURCES_CLEANINGUP'] as const;
const LATE = [
  'APPLICATION_LOG_HANDLING_INITED',
  'APPLICATION_LOG_HANDLING_FAILED',
  'FINISH_APPLICATION',
] as const;

const currentResources = ({ id, data }: On): string[] =>
  data.cache.map(({ generations }, index) => resourceId(id, index, generations));

function init(step: On, container: string, resources: number): void {
  const { app, node } = step.data;
  const cache = range(0, resources).map((index) => {
    const entry = step.data.cache[index];
    if (entry && !entry.failed) return entry;
    const generations = (entry?.generations ?? 0) + 1;
    step.spawn(at('resource', resourceId(step.id, index, generations)), { app, node, index });
    return { generations, failed: false };
  });
  if (resources > 0) step.update({ cache });
  const wanted = currentResources(step).slice(0, resources);
  step.send(at('nmContainer', container), 'INIT_CONTAINER', { resources: wanted });
  // Asked for from here, since the container's own request could overtake a resource's creation.
  for (const resource of wanted) step.send(at('resource', resource), 'WANT', { container });
}

function kill(step: On, container: string): void {
  const diagnostics = `The node ${step.data.node} no longer runs ${step.data.app}.`;
  step.send(at('nmContainer', container), 'KILL_CONTAINER', { exitStatus: EXIT.aborted, diagnostics });
}

function addContainer(step: OnContainer): void {
  const { container, resources } = step.payload;
  step.note(container);
  step.update({
    containers: [...step.data.containers, container],
    resources: Math.max(resources, step.data.resources),
  });
  if (step.state === 'RUNNING') init(step, container, resources);
  else if (!isIn(step, 'NEW', 'INITING')) kill(step, container);
}

function initWaiting(step: On): void {
  for (const container of step.data.containers) init(step, container, step.data.resources);
}

function removeContainer(step: OnContainer): void {
  const { container, resources } = step.payload;
  step.note(container);
  step.update({ containers: without(step.data.containers, container) });
  for (const resource of currentResources(step).slice(0, resources))
    step.send(at('resource', resource), 'UNWANT', { container });
}

const whenEmpty = ({ data }: On): Finishing => FINISHING[data.containers.length > 0 ? 0 : 1];

function finish(step: On): Finishing {
  for (const container of step.data.containers) kill(step, container);
  return whenEmpty(step);
}

function removeWhileFinishing(step: OnContainer): Finishing {
  removeContainer(step);
  return whenEmpty(step);
}

function cleanUp(step: On): void {
  const { app, node } = step.data;
  for (const resource of currentResources(step)) step.send(at('resource', resource), 'DISCARD');
  step.send(at('node', node), 'ORDER', { kind: 'clean', app });
}

function purgeOnceFinished(step: On): void {
  if (step.state !== 'FINISHED') {
    step.update({ purgeWhenFinished: true });
    return;
  }
  const resources = step.data.cache.flatMap(({ generations }, index) =>
    range(1, generations + 1).map((generation) => at('resource', resourceId(step.id, index, generation))),
  );
  step.send(at('node', step.data.node), 'ORDER', { kind: 'purge', app: step.data.app });
  purge(step, resources);
}

export function nmApplication(): Machine {
  return defineMachine({
    name: MACHINES.nmApp,
    description: 'What one application has on one node: its containers and its cached resources',
    ...ofApplication,
    data,
    events,
    initial: 'NEW',
    onCreate: (step) => step.raise('INIT_APPLICATION'),
    states: {
      NEW: {},
      INITING: { react: 'APPLICATION_LOG_HANDLING_INITED' },
      RUNNING: {},
      FINISHING_CONTAINERS_WAIT: {},
      APPLICATION_RESOURCES_CLEANINGUP: { enter: cleanUp },
      FINISHED: {
        stable: true,
        react: ({ data }) => (data.purgeWhenFinished ? 'PURGE' : 'APPLICATION_LOG_HANDLING_FINISHED'),
      },
    },
    transitions: [
      { from: 'NEW', event: 'INIT_APPLICATION', to: 'INITING' },
      {
        from: 'INITING',
        event: ['APPLICATION_LOG_HANDLING_INITED', 'APPLICATION_LOG_HANDLING_FAILED'],
        to: 'INITING',
        action: (step) => step.raise('APPLICATION_INITED'),
      },
      { from: 'INITING', event: 'APPLICATION_INITED', to: 'RUNNING', action: initWaiting },
      { from: ['INITING', 'RUNNING'], event: 'FINISH_APPLICATION', to: FINISHING, action: finish },
      {
        from: 'FINISHING_CONTAINERS_WAIT',
        event: 'APPLICATION_CONTAINER_FINISHED',
        to: FINISHING,
        action: removeWhileFinishing,
      },
      { from: 'APPLICATION_RESOURCES_CLEANINGUP', event: 'APPLICATION_RESOURCES_CLEANEDUP', to: 'FINISHED' },

      ignore('FINISHING_CONTAINERS_WAIT', [...LATE, 'APPLICATION_INITED']),
      ignore('APPLICATION_RESOURCES_CLEANINGUP', [
        ...LATE,
        'APPLICATION_INITED',
        'APPLICATION_LOG_HANDLING_FINISHED',
      ]),
      ignore('FINISHED', [...LATE, 'APPLICATION_LOG_HANDLING_FINISHED']),
      ...stay(['NEW', 'INITING', 'RUNNING', ...FINISHING, 'FINISHED'], 'INIT_CONTAINER', addContainer),
      ...stay(
        ['INITING', 'RUNNING', 'APPLICATION_RESOURCES_CLEANINGUP', 'FINISHED'],
        'APPLICATION_CONTAINER_FINISHED',
        removeContainer,
      ),
    ],
    commands: {
      EVICT(step) {
        const { index } = step.payload;
        step.update({
          cache: step.data.cache.map((entry, at) => (at === index ? { ...entry, failed: true } : entry)),
        });
      },
      CLEANED(step) {
        step.quiet();
        if (step.state === 'APPLICATION_RESOURCES_CLEANINGUP') step.raise('APPLICATION_RESOURCES_CLEANEDUP');
      },
      PURGE: purgeOnceFinished,
    },
  });
}
