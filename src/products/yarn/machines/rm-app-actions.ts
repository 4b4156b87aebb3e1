import { z } from 'zod';
import type { Step } from '../../../index.js';
import { at, attemptId, nmAppId, SCHEDULER } from '../ids.js';
import { jobRulesSchema, needsSchema, specSchema } from '../spec.js';
import { count, type FinalStatus, finalStatusSchema, isBlameless, outcomeSchema, shorten } from '../work.js';
import {
  including,
  internalEvents,
  isIn,
  newsSchema,
  purge,
  range,
  storedFormat,
  type WithDiagnostics,
  type WithNode,
  withDiagnostics,
  withNode,
} from './shared.js';

const finalState = z.enum(['FINISHED', 'FAILED', 'KILLED']);
type Target = z.output<typeof finalState> | 'FINISHING';
export type AppState =
  'NEW' | 'NEW_SAVING' | 'SUBMITTED' | 'ACCEPTED' | 'RUNNING' | 'KILLING' | 'FINAL_SAVING' | Target;

export const appData = z.object({
  format: storedFormat,
  name: z.string(),
  type: z.string(),
  user: z.string(),
  queue: z.string(),
  tags: z.array(z.string()),
  spec: specSchema,
  needs: needsSchema,
  /** A `PrivateSpec` as JSON. */
  sealed: z.string(),
  maxAttempts: count,
  /** Failures older than this many milliseconds no longer count. 0: they always do. */
  failureWindow: count.default(0),

  attempts: count.default(0),
  /** When the attempts that count as failures ended. */
  failures: z.array(z.number()).default([]),
  nodes: z.array(z.string()).default([]),
  lostNodes: z.array(z.string()).default([]),
  /** What clients see while it is KILLING or FINAL_SAVING. */
  shownState: z.string().default('NEW'),
  /** Where FINAL_SAVING leads. */
  target: z
    .enum([...finalState.options, 'FINISHING'])
    .nullable()
    .default(null),
  finalStatus: finalStatusSchema.default('UNDEFINED'),
  diagnostics: z.string().default(''),
  launchedAt: z.number().default(0),
  finishedAt: z.number().default(0),
});
export type AppData = z.output<typeof appData>;

const recovery = z.object({ state: finalState.optional(), attempts: count.default(0) });
const attemptFailure = outcomeSchema.extend({ node: z.string().nullish() });
const unregistration = withDiagnostics.extend({ finalStatus: finalStatusSchema.default('UNDEFINED') });

export const appEvents = internalEvents(
  [
    'START',
    'APP_NEW_SAVED',
    'APP_UPDATE_SAVED',
    'APP_ACCEPTED',
    'ATTEMPT_LAUNCHED',
    'ATTEMPT_REGISTERED',
    'ATTEMPT_FINISHED',
    'ATTEMPT_KILLED',
    'PURGE',
  ],
  {
    NEWS: newsSchema,
    RECOVER: recovery,
    KILL: withDiagnostics,
    APP_REJECTED: withDiagnostics,
    APP_SAVE_FAILED: withDiagnostics,
    ATTEMPT_UNREGISTERED: unregistration,
    ATTEMPT_FAILED: attemptFailure,
    NODE_UPDATE: withNode,
    APP_RUNNING_ON_NODE: withNode,
  },
);

type On<Payload = unknown> = Step<AppData, Payload, AppState, keyof typeof appEvents>;

export function addToScheduler(step: On): void {
  const { spec, needs } = step.data;
  const demand = spec.kind === 'job' ? spec.parallelism : 1;
  step.send(SCHEDULER, 'ADD_APPLICATION', { app: step.id, size: needs, demand });
}

export function recover(step: On<z.output<typeof recovery>>): AppState {
  const { state, attempts } = step.payload;
  step.update({ attempts });
  if (state) return state;
  addToScheduler(step);
  return attempts === 0 ? 'SUBMITTED' : 'ACCEPTED';
}

export function startAttempt(step: On, avoid?: string | null): void {
  const { spec, needs } = step.data;
  const number = step.data.attempts + 1;
  step.update({ attempts: number });
  const job = spec.kind === 'job' ? jobRulesSchema.parse(spec) : null;
  step.spawn(at('attempt', attemptId(step.id, number)), { app: step.id, number, needs, job, avoid });
}

export function attemptLaunched(step: On): void {
  step.update({ launchedAt: step.data.launchedAt || step.now });
}

export function attemptFailed(step: On<z.output<typeof attemptFailure>>): 'ACCEPTED' | 'FINAL_SAVING' {
  const { exitStatus, diagnostics, node } = step.payload;
  const { maxAttempts, failureWindow, spec } = step.data;
  const counts = maxAttempts === 1 || !isBlameless(exitStatus);
  const failures = [...step.data.failures, ...(counts ? [step.now] : [])].filter(
    (endedAt) => failureWindow === 0 || endedAt > step.now - failureWindow,
  );
  step.update({ failures });
  step.noteError(diagnostics);

  if (spec.kind === 'job' || failures.length >= maxAttempts) {
    const times = failures.length === 1 ? 'once' : `${failures.length} times`;
    save(step, 'FAILED', 'FAILED', shorten(`The application failed ${times}. ${diagnostics}`));
  } else if (step.state === 'KILLING') save(step, 'KILLED', 'KILLED');
  else {
    startAttempt(step, node);
    return 'ACCEPTED';
  }
  return 'FINAL_SAVING';
}

export function killAttempt(step: On<WithDiagnostics>): void {
  step.update({ shownState: step.state, diagnostics: step.payload.diagnostics });
  step.send(at('attempt', attemptId(step.id, step.data.attempts)), 'KILL', step.payload);
}

/** Remembers where FINAL_SAVING is to lead. */
function save(step: On, target: Target, finalStatus: FinalStatus, diagnostics = step.data.diagnostics): void {
  const shownState = step.state === 'KILLING' ? step.data.shownState : step.state;
  step.update({ target, finalStatus, diagnostics, shownState });
}

export const saveRejected = (step: On<WithDiagnostics>): void =>
  save(step, 'FAILED', 'FAILED', step.payload.diagnostics);
export const saveKilled = (step: On<WithDiagnostics>): void =>
  save(step, 'KILLED', 'KILLED', step.payload.diagnostics);
export const saveAttemptKilled = (step: On): void => save(step, 'KILLED', 'KILLED');
export const saveFinished = (step: On): void => save(step, 'FINISHED', step.data.finalStatus);
export const saveUnregistered = (step: On<z.output<typeof unregistration>>): void =>
  save(step, 'FINISHING', step.payload.finalStatus, step.payload.diagnostics);

export function attemptFinishedWhileSaving(step: On): void {
  if (step.data.target === 'FINISHING') step.update({ target: 'FINISHED' });
}

export const finalStateSaved = (step: On): Target => step.data.target ?? 'FAILED';

export function finish(step: On): void {
  const { nodes, lostNodes } = step.data;
  step.update({ finishedAt: step.now });
  step.send(SCHEDULER, 'REMOVE_APPLICATION', { app: step.id });
  for (const node of nodes) {
    if (!lostNodes.includes(node))
      step.send(at('node', node), 'NEWS', { event: 'CLEANUP_APP', data: { app: step.id } });
  }
}

const isFinal = (step: On): boolean => isIn(step, ...finalState.options);

export function runningOnNode(step: On<WithNode>): void {
  const { node } = step.payload;
  step.note(node);
  step.update({ nodes: including(step.data.nodes, node) });
  if (isFinal(step)) step.send(at('node', node), 'NEWS', { event: 'CLEANUP_APP', data: { app: step.id } });
}

export function nodeLost(step: On<WithNode>): void {
  step.note(`${step.payload.node} has left the cluster`);
  step.update({ lostNodes: including(step.data.lostNodes, step.payload.node) });
}

export function purgeApp(step: On): void {
  if (!isFinal(step)) step.refuse(`${step.id} has not ended. Kill it first.`);
  purge(step, [
    ...range(1, step.data.attempts + 1).map((number) => at('attempt', attemptId(step.id, number))),
    ...step.data.nodes.map((node) => at('nmApp', nmAppId(step.id, node))),
  ]);
}
