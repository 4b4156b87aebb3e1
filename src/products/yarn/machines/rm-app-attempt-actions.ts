import { z } from 'zod';
import type { Address, Step } from '../../../index.js';
import { at, jobId, masterContainerId } from '../ids.js';
import { jobRulesSchema, needsSchema } from '../spec.js';
import { count, EXIT, finalStatusSchema, isBlameless, type Outcome, outcomeSchema } from '../work.js';
import {
  containerNews,
  internalEvents,
  isIn,
  purge,
  requestContainer,
  storedFormat,
  tellParent,
  type WithDiagnostics,
  type WithNode,
  withDiagnostics,
} from './shared.js';

const finalState = z.enum(['FINISHED', 'FAILED', 'KILLED']);
type FinalState = z.output<typeof finalState>;
type Target = FinalState | 'FINISHING';
type State =
  | 'NEW'
  | 'SUBMITTED'
  | 'SCHEDULED'
  | 'ALLOCATED_SAVING'
  | 'ALLOCATED'
  | 'LAUNCHED_UNMANAGED_SAVING'
  | 'LAUNCHED'
  | 'RUNNING'
  | 'FINAL_SAVING'
  | Target;

/** The master is the container of an application's command, or else the job's own instance. */
export const attemptData = z.object({
  format: storedFormat,
  app: z.string(),
  number: count,
  needs: needsSchema,
  /** A job's master needs no container, which Hadoop calls unmanaged. */
  job: jobRulesSchema.nullable().default(null),
  avoid: z.string().nullish(),

  master: z.enum(['none', 'alive', 'gone']).default('none'),
  node: z.string().nullable().default(null),
  /** Where FINAL_SAVING leads. */
  target: z
    .enum([...finalState.options, 'FINISHING'])
    .nullable()
    .default(null),
  exitStatus: z.number().default(EXIT.invalid),
  diagnostics: z.string().default(''),
  finishedAt: z.number().default(0),
});
export type AttemptData = z.output<typeof attemptData>;

const recovery = z.object({ state: finalState.optional(), appState: finalState.optional() });
const allocation = z.object({ node: z.string().optional() });
const completion = outcomeSchema.extend({ isMaster: z.boolean().default(true) });
const unregistration = withDiagnostics.extend({ finalStatus: finalStatusSchema.default('UNDEFINED') });

export const attemptEvents = internalEvents(
  [
    'START',
    'ATTEMPT_ADDED',
    'ATTEMPT_NEW_SAVED',
    'ATTEMPT_UPDATE_SAVED',
    'LAUNCHED',
    'REGISTERED',
    'STATUS_UPDATE',
    'EXPIRE',
    'PURGE',
  ],
  {
    RECOVER: recovery,
    KILL: withDiagnostics,
    FAIL: outcomeSchema,
    LAUNCH_FAILED: outcomeSchema,
    CONTAINER_ALLOCATED: allocation,
    CONTAINER_FINISHED: completion,
    UNREGISTERED: unregistration,
    ...containerNews,
  },
);

type On<Payload = unknown> = Step<AttemptData, Payload, State, keyof typeof attemptEvents>;
type OnCompletion = On<z.output<typeof completion>>;

function masterOf({ data: { app, number, job } }: On): Address {
  return job ? at('job', jobId(app)) : at('rmContainer', masterContainerId(app, number));
}

export function recover({ payload }: On<z.output<typeof recovery>>): FinalState | 'LAUNCHED' {
  return payload.state ?? payload.appState ?? 'LAUNCHED';
}

export function schedule(step: On): 'SCHEDULED' | 'LAUNCHED_UNMANAGED_SAVING' {
  const { app, number, needs, job, avoid } = step.data;
  if (job) return 'LAUNCHED_UNMANAGED_SAVING';
  step.update({ master: 'alive' });
  const work = { kind: 'command', attempt: number } as const;
  requestContainer(step, masterOf(step).id, { app, owner: at('attempt', step.id), work, needs, avoid });
  return 'SCHEDULED';
}

export function masterAllocated(step: On<z.output<typeof allocation>>): 'SCHEDULED' | 'ALLOCATED_SAVING' {
  const { node } = step.payload;
  if (node === undefined) return 'SCHEDULED';
  step.update({ node });
  return 'ALLOCATED_SAVING';
}

export function launchJob(step: On): void {
  const { app, needs, job } = step.data;
  step.update({ master: 'alive' });
  step.spawn(masterOf(step), { app, needs, rules: job });
  launched(step);
}

export const launched = (step: On): void => tellParent(step, 'NEWS', { event: 'ATTEMPT_LAUNCHED' });

export function registered(step: On): void {
  if (step.state === 'ALLOCATED') launched(step);
  tellParent(step, 'ATTEMPT_REGISTERED');
}

export function renewLiveness(step: On): void {
  step.quiet();
  step.renewTimeout();
}

/** Remembers where FINAL_SAVING is to lead, and stops the master if it is still there. */
function save(step: On, target: 'FAILED' | 'KILLED', { exitStatus, diagnostics }: Outcome): void {
  step.update({ target, exitStatus, diagnostics });
  if (step.data.master !== 'alive') return;
  step.send(masterOf(step), step.data.job ? 'STOP' : 'KILL', { exitStatus, diagnostics });
}

export const saveKilled = (step: On<WithDiagnostics>): void =>
  save(step, 'KILLED', { ...step.payload, exitStatus: EXIT.killedByResourceManager });
export const saveFailed = (step: On<Outcome>): void => save(step, 'FAILED', step.payload);

const failing =
  (diagnostics: string) =>
  (step: On): void =>
    save(step, 'FAILED', { exitStatus: EXIT.invalid, diagnostics });
export const saveExpired = failing('The application master timed out: its worker gave no sign of it.');
export const saveUnexpected = failing('An application master registered before it was launched.');

export function containerFinished(step: OnCompletion): State {
  if (!step.payload.isMaster) return step.state;
  saveFailed(step);
  return 'FINAL_SAVING';
}

export function unregistered(step: On<z.output<typeof unregistration>>): void {
  const { diagnostics } = step.payload;
  step.update(step.data.job ? { target: 'FINISHED', master: 'gone' } : { target: 'FINISHING' });
  step.update({ diagnostics });
  tellParent(step, 'ATTEMPT_UNREGISTERED', step.payload);
}

/** An attempt stays in FINAL_SAVING until its master has stopped, so a final state means that nothing runs. */
export function whenSaved({ data }: Pick<On, 'data'>): 'ATTEMPT_UPDATE_SAVED' | undefined {
  return data.master === 'alive' && data.target !== 'FINISHING' ? undefined : 'ATTEMPT_UPDATE_SAVED';
}

export function jobStoppedWhileSaving(step: On): void {
  if (!step.data.job || step.data.master !== 'alive') return;
  step.update({ master: 'gone' });
  step.raise('ATTEMPT_UPDATE_SAVED');
}

export function masterEndedWhileSaving(step: On): void {
  if (step.data.target === 'FINISHING') step.update({ target: 'FINISHED' });
}

export function containerFinishedWhileSaving(step: OnCompletion): void {
  if (step.payload.isMaster) masterEndedWhileSaving(step);
}

export const finalStateSaved = (step: On): Target => step.data.target ?? 'FAILED';

export const finishingContainerFinished = ({ payload }: OnCompletion): 'FINISHED' | 'FINISHING' =>
  payload.isMaster ? 'FINISHED' : 'FINISHING';

export function finish(step: On): void {
  const { exitStatus, diagnostics, node, master } = step.data;
  step.update({ finishedAt: step.now });
  if (master === 'alive') step.send(masterOf(step), 'KILL', { exitStatus: EXIT.killedByResourceManager });
  tellParent(step, `ATTEMPT_${step.state}`, { exitStatus, diagnostics, node });
}

export const commands = {
  CONTAINER_PLACED(step: On<WithNode>): void {
    step.quiet();
    step.raise('CONTAINER_ALLOCATED', step.payload);
  },
  /** A plain command cannot register or unregister, so starting and exiting with 0 stand for those. */
  CONTAINER_STARTED(step: On): void {
    step.quiet();
    if (step.state !== 'ALLOCATED') return;
    step.raise('LAUNCHED');
    step.raise('REGISTERED');
  },
  CONTAINER_PROGRESS(step: On): void {
    step.quiet();
    if (step.state === 'RUNNING') step.raise('STATUS_UPDATE');
  },
  CONTAINER_ENDED(step: On<Outcome>): void {
    const { exitStatus } = step.payload;
    step.quiet();
    step.update({ master: 'gone' });
    if (isIn(step, 'RUNNING') && exitStatus === 0) {
      step.update({ exitStatus });
      step.raise('UNREGISTERED', { finalStatus: 'SUCCEEDED' });
    }
    const neverRan = step.state === 'ALLOCATED' && !isBlameless(exitStatus);
    step.raise(neverRan ? 'LAUNCH_FAILED' : 'CONTAINER_FINISHED', step.payload);
    if (step.state === 'FINAL_SAVING') step.raise('ATTEMPT_UPDATE_SAVED');
  },
  PURGE: (step: On): void => purge(step, step.data.master === 'none' ? [] : [masterOf(step)]),
};
