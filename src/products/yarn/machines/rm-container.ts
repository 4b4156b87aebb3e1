import { z } from 'zod';
import { defineMachine, type Machine, type Step } from '../../../index.js';
import { at, MACHINES, SCHEDULER } from '../ids.js';
import type { YarnSettings } from '../settings.js';
import { EXIT, isBlameless, type Outcome, outcomeSchema } from '../work.js';
import {
  containerRequestSchema,
  ignore,
  internalEvents,
  isIn,
  newsSchema,
  ofContainer,
  purge,
  storedFormat,
  takeNews,
  type WithNode,
  withNode,
} from './shared.js';

type State =
  'NEW' | 'RESERVED' | 'ALLOCATED' | 'ACQUIRED' | 'RUNNING' | 'COMPLETED' | 'EXPIRED' | 'RELEASED' | 'KILLED';

const data = containerRequestSchema.extend({
  format: storedFormat,
  node: z.string().nullable().default(null),
  /** The node's own container of the same id. */
  twin: z.enum(['none', 'alive', 'gone']).default('none'),
  /** Its owner has been deleted, and it is to follow once nothing runs. */
  purging: z.boolean().default(false),
  exitStatus: z.number().nullable().default(null),
  diagnostics: z.string().default(''),
});
export type RmContainerData = z.output<typeof data>;

const recovery = outcomeSchema.extend({ complete: z.boolean().default(false) });

const events = internalEvents(
  [
    'RESERVED',
    'ACQUIRED',
    'LAUNCHED',
    'EXPIRE',
    'ACQUIRE_UPDATED_CONTAINER',
    'NM_DONE_CHANGE_RESOURCE',
    'PURGE',
  ],
  {
    NEWS: newsSchema,
    START: withNode,
    RECOVER: recovery,
    FINISHED: outcomeSchema,
    KILL: outcomeSchema,
    RELEASED: outcomeSchema,
    PLACED: withNode,
    UNPLACEABLE: outcomeSchema,
    GONE: outcomeSchema,
  },
);

type On<Payload = unknown> = Step<RmContainerData, Payload, State, keyof typeof events>;

function start(step: On<WithNode>): void {
  step.note(`On ${step.payload.node}`);
  step.update(step.payload);
  step.send(step.data.owner, 'CONTAINER_PLACED', step.payload);
}

function acquire(step: On): void {
  const { app, owner, work, needs, node } = step.data;
  step.update({ twin: 'alive' });
  step.spawn(at('nmContainer', step.id), { app, owner, work, needs, node });
}

function giveBack(step: On, node: string | null): void {
  if (node === null) step.send(SCHEDULER, 'WITHDRAW', { container: step.id });
  else step.send(SCHEDULER, 'RELEASE', { node, size: step.data.needs });
}

/** Only once nothing runs: the room goes back to the scheduler, and the owner hears of it. */
function settle(step: On, outcome: Outcome): void {
  giveBack(step, step.data.node);
  if (step.data.purging) step.raise('PURGE');
  else step.send(step.data.owner, 'CONTAINER_ENDED', outcome);
}

function end(step: On, outcome: Outcome): void {
  step.update({ exitStatus: outcome.exitStatus, diagnostics: outcome.diagnostics });
  if (step.data.twin === 'alive') step.send(at('nmContainer', step.id), 'KILL_CONTAINER', outcome);
  else settle(step, outcome);
}

const ended = (step: On<Outcome>): void => end(step, step.payload);

function expired(step: On): void {
  const diagnostics = `${step.id} expired: ${step.data.node} did not launch it in time.`;
  end(step, { exitStatus: EXIT.aborted, diagnostics });
}

function recover(step: On<z.output<typeof recovery>>): 'RUNNING' | 'COMPLETED' {
  if (!step.payload.complete) return 'RUNNING';
  ended(step);
  return 'COMPLETED';
}

function gone(step: On<Outcome>): void {
  const { payload } = step;
  const { exitStatus, diagnostics } = step.data;
  step.quiet();
  step.update({ twin: 'gone' });
  if (exitStatus !== null) settle(step, { ...payload, exitStatus, diagnostics });
  else step.raise(isBlameless(payload.exitStatus) ? 'KILL' : 'FINISHED', payload);
}

export function rmContainer({ allocationExpiry }: YarnSettings): Machine {
  return defineMachine({
    name: MACHINES.rmContainer,
    description: 'Room on a node, from the request for it until it is given back',
    ...ofContainer,
    data,
    events,
    initial: 'NEW',
    onCreate(step) {
      const { needs: size, avoid } = step.data;
      step.send(SCHEDULER, 'REQUEST', { container: step.id, size, avoid });
    },
    states: {
      NEW: {},
      RESERVED: {},
      ALLOCATED: { react: 'ACQUIRED' },
      ACQUIRED: { timeout: { after: allocationExpiry, event: 'EXPIRE' } },
      RUNNING: {},
      COMPLETED: { stable: true },
      EXPIRED: { stable: true },
      RELEASED: { stable: true },
      KILLED: { stable: true },
    },
    transitions: [
      { from: 'NEW', event: 'RECOVER', to: ['RUNNING', 'COMPLETED'], action: recover },
      { from: ['NEW', 'RESERVED'], event: 'RESERVED', to: 'RESERVED' },
      { from: ['NEW', 'RESERVED'], event: 'START', to: 'ALLOCATED', action: start },
      { from: ['NEW', 'ALLOCATED'], event: 'ACQUIRED', to: 'ACQUIRED', action: acquire },
      {
        from: 'ACQUIRED',
        event: 'LAUNCHED',
        to: 'RUNNING',
        action: (step) => step.send(step.data.owner, 'CONTAINER_STARTED'),
      },

      { from: ['ACQUIRED', 'RUNNING'], event: 'FINISHED', to: 'COMPLETED', action: ended },
      { from: ['ALLOCATED', 'ACQUIRED'], event: 'EXPIRE', to: 'EXPIRED', action: expired },
      { from: ['RESERVED', 'ACQUIRED', 'RUNNING'], event: 'RELEASED', to: 'RELEASED', action: ended },
      {
        from: ['NEW', 'RESERVED', 'ALLOCATED', 'ACQUIRED', 'RUNNING'],
        event: 'KILL',
        to: 'KILLED',
        action: ended,
      },

      ignore('ACQUIRED', ['ACQUIRED']),
      ignore('RUNNING', ['ACQUIRED', 'RESERVED', 'ACQUIRE_UPDATED_CONTAINER', 'NM_DONE_CHANGE_RESOURCE']),
      ignore('COMPLETED', ['RELEASED', 'KILL', 'EXPIRE']),
      ignore('EXPIRED', ['RELEASED', 'KILL']),
      ignore('RELEASED', ['RELEASED', 'KILL', 'EXPIRE', 'FINISHED']),
      ignore('KILLED', ['RELEASED', 'KILL', 'EXPIRE', 'FINISHED', 'ACQUIRED']),
    ],
    commands: {
      NEWS: takeNews({ LAUNCHED: ['EXPIRED', 'RELEASED', 'KILLED', 'COMPLETED'] }),
      PLACED(step) {
        step.quiet();
        if (isIn(step, 'NEW', 'RESERVED')) step.raise('START', step.payload);
        else giveBack(step, step.payload.node);
      },
      UNPLACEABLE(step) {
        step.quiet();
        step.raise('KILL', step.payload);
      },
      GONE: gone,
      PURGE(step) {
        const { twin, exitStatus } = step.data;
        step.update({ purging: true });
        if (exitStatus === null) step.raise('KILL', { exitStatus: EXIT.killedByResourceManager });
        else if (twin !== 'alive') purge(step, twin === 'gone' ? [at('nmContainer', step.id)] : []);
      },
    },
  });
}
