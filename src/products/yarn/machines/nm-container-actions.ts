import { z } from 'zod';
import type { Step } from '../../../index.js';
import { at } from '../ids.js';
import { exitSchema, progressSchema } from '../protocol.js';
import { count, EXIT, isChore, type Outcome, outcomeSchema, resultSchema, shorten } from '../work.js';
import {
  containerRequestSchema,
  internalEvents,
  isIn,
  newsSchema,
  storedFormat,
  takeNews,
  tellParent,
  type WithDiagnostics,
  withDiagnostics,
  without,
} from './shared.js';

export const BEFORE_LAUNCH = ['NEW', 'LOCALIZING', 'LOCALIZATION_FAILED'] as const;
export const WITH_PROCESS = [
  'SCHEDULED',
  'RUNNING',
  'RELAUNCHING',
  'REINITIALIZING',
  'REINITIALIZING_AWAITING_KILL',
  'PAUSING',
  'PAUSED',
  'RESUMING',
] as const;
export const ENDING = [
  'KILLING',
  'EXITED_WITH_SUCCESS',
  'EXITED_WITH_FAILURE',
  'CONTAINER_CLEANEDUP_AFTER_KILL',
  'DONE',
] as const;
type State =
  (typeof BEFORE_LAUNCH | typeof WITH_PROCESS | typeof ENDING)[number] | 'CONTAINER_RESOURCES_CLEANINGUP';

const ids = z.array(z.string()).default([]);
const resourceNews = withDiagnostics.extend({ resource: z.string() });
const resourceAnswer = resourceNews.extend({ event: z.enum(['RESOURCE_LOCALIZED', 'RESOURCE_FAILED']) });

export const containerData = containerRequestSchema.omit({ avoid: true }).extend({
  format: storedFormat,
  node: z.string(),
  /** The resources that it waits for. */
  pending: ids,
  /** Answers from resources that overtook INIT_CONTAINER. */
  early: z.array(resourceAnswer).default([]),
  /** Hadoop's policy for relaunching in place. Nothing here sets it: attempts do the retrying. */
  retry: z.object({ remaining: count, exitCodes: z.array(z.number()).optional() }).optional(),
  /** An upgrade that a failure would undo. */
  upgraded: z.boolean().optional(),
  /** Its worker is gone, so nobody will confirm a stop. */
  abandoned: z.boolean().optional(),

  exitStatus: z.number().nullable().default(null),
  diagnostics: z.string().default(''),
  result: resultSchema.optional(),
  stdout: z.string().default(''),
  stderr: z.string().default(''),
});
export type NmContainerData = z.output<typeof containerData>;

const init = z.object({
  resources: ids,
  recovered: z.enum(['completed', 'killed', 'queued']).optional(),
  malformed: z.string().optional(),
});
const upgrade = z.object({ resources: ids, error: z.string().optional() });

const exitReport = exitSchema.extend({ stopped: z.boolean().default(false) });

export const containerEvents = internalEvents(
  [
    'CONTAINER_LAUNCHED',
    'CONTAINER_RESOURCES_CLEANEDUP',
    'PAUSE_CONTAINER',
    'CONTAINER_PAUSED',
    'RESUME_CONTAINER',
    'CONTAINER_RESUMED',
    'RECOVER_PAUSED_CONTAINER',
    'UPDATE_CONTAINER_TOKEN',
    'PURGE',
  ],
  {
    NEWS: newsSchema,
    INIT_CONTAINER: init,
    RESOURCE_LOCALIZED: resourceNews,
    RESOURCE_FAILED: resourceNews,
    KILL_CONTAINER: outcomeSchema,
    CONTAINER_EXITED_WITH_SUCCESS: outcomeSchema,
    CONTAINER_EXITED_WITH_FAILURE: outcomeSchema,
    CONTAINER_KILLED_ON_REQUEST: outcomeSchema,
    REINITIALIZE_CONTAINER: upgrade,
    ROLLBACK_REINIT: upgrade,
    UPDATE_DIAGNOSTICS_MSG: withDiagnostics,
    RESOURCE_NEWS: resourceAnswer,
    PROGRESS: progressSchema,
    EXITED: exitReport,
    ABANDON: outcomeSchema,
  },
);

type On<Payload = unknown> = Step<NmContainerData, Payload, State, keyof typeof containerEvents>;
type OnResource = On<z.output<typeof resourceNews>>;

/** The shell's codes for SIGKILL and SIGTERM. */
const KILLED_CODES = [137, 143];

export function tellNode(step: On, event: 'ADMIT' | 'FORGET'): void {
  const { app, node, needs } = step.data;
  step.send(at('node', node), event, { app, container: step.id, resources: needs.resources });
}

/** The first cause stands: a process that was told to stop exits with a code that says nothing. */
function conclude(step: On, { exitStatus, diagnostics, result }: Outcome): void {
  if (result) step.update({ result });
  if (step.data.exitStatus !== null) return;
  step.update({ exitStatus, diagnostics });
  if (diagnostics) step.noteError(diagnostics);
}

export const record = (step: On<Outcome>): void => conclude(step, step.payload);

export function requestResources(step: On<z.output<typeof init>>): State {
  const { resources, recovered, malformed } = step.payload;
  if (recovered) return recovered === 'queued' ? 'SCHEDULED' : 'DONE';
  if (malformed !== undefined) {
    conclude(step, { exitStatus: EXIT.invalid, diagnostics: malformed });
    return 'LOCALIZATION_FAILED';
  }
  const failure = step.data.early.find(({ event }) => event === 'RESOURCE_FAILED');
  for (const answer of failure ? [failure] : step.data.early) step.raise(answer.event, answer);
  step.update({ pending: resources, early: [] });
  return resources.length > 0 ? 'LOCALIZING' : 'SCHEDULED';
}

function isLastResource(step: OnResource): boolean {
  step.update({ pending: without(step.data.pending, step.payload.resource) });
  return step.data.pending.length === 0;
}

export const localized = (step: OnResource): State => (isLastResource(step) ? 'SCHEDULED' : 'LOCALIZING');

export function resourceFailed(step: OnResource): void {
  conclude(step, { exitStatus: EXIT.invalid, diagnostics: step.payload.diagnostics });
}

export function launch(step: On): void {
  const { app, node, work, needs: size } = step.data;
  step.send(at('node', node), 'ORDER', { kind: 'launch', app, container: step.id, work, size });
}

export function retryFailure(step: On<Outcome>): State {
  const { retry, upgraded } = step.data;
  const code = step.payload.exitStatus;
  const covered = ![0, ...KILLED_CODES].includes(code) && (retry?.exitCodes?.includes(code) ?? true);
  if (retry && retry.remaining > 0 && covered) {
    step.update({ retry: { ...retry, remaining: retry.remaining - 1 } });
    return 'RELAUNCHING';
  }
  if (upgraded) {
    step.update({ upgraded: false });
    return 'SCHEDULED';
  }
  record(step);
  return 'EXITED_WITH_FAILURE';
}

export function reinitialize(step: On<z.output<typeof upgrade>>): State {
  const { resources, error } = step.payload;
  if (error !== undefined) {
    step.noteError(error);
    return 'RUNNING';
  }
  step.update({ upgraded: step.event.name === 'REINITIALIZE_CONTAINER', pending: resources });
  return resources.length > 0 ? 'REINITIALIZING' : 'REINITIALIZING_AWAITING_KILL';
}

export const localizedForUpgrade = (step: OnResource): State =>
  isLastResource(step) ? 'REINITIALIZING_AWAITING_KILL' : 'REINITIALIZING';

export function killUnlaunched(step: On<Outcome>): void {
  record(step);
  step.raise('CONTAINER_RESOURCES_CLEANEDUP');
}

export function stopProcess(step: On): void {
  if (step.data.abandoned) step.raise('CONTAINER_KILLED_ON_REQUEST');
  else
    step.send(at('node', step.data.node), 'NEWS', {
      event: 'CLEANUP_CONTAINER',
      data: { container: step.id },
    });
}

export function kill(step: On<Outcome>): void {
  record(step);
  stopProcess(step);
}

export function addDiagnostics(step: On<WithDiagnostics>): void {
  step.update({ diagnostics: shorten(`${step.data.diagnostics}\n${step.payload.diagnostics}`.trim()) });
}

export function done(step: On): void {
  const { exitStatus, diagnostics, result, abandoned } = step.data;
  tellNode(step, 'FORGET');
  tellParent(step, 'GONE', { exitStatus: exitStatus ?? EXIT.invalid, diagnostics, result, abandoned });
}

function explain({
  id,
  data,
  payload: { exitCode, error, stderr },
}: On<z.output<typeof exitReport>>): string {
  if (exitCode === 0) return '';
  if (exitCode === null) return `${id} could not be started on ${data.node}: ${error}`;
  if (isChore(data.work) && exitCode === 1) return `${stderr.trim()} (On ${data.node}.)`;
  const output = stderr.trim() ? `Its stderr ends:\n${stderr.trimEnd()}` : 'It wrote nothing to stderr.';
  return `${id} on ${data.node} exited with code ${exitCode}. ${output}`;
}

export const commands = {
  NEWS: takeNews({ CONTAINER_LAUNCHED: ['DONE'] }),
  RESOURCE_NEWS(step: On<z.output<typeof resourceAnswer>>): void {
    const { payload } = step;
    step.quiet();
    if (step.state === 'NEW') step.update({ early: [...step.data.early, payload] });
    else if (step.state === 'LOCALIZING') step.raise(payload.event, payload);
  },
  PROGRESS(step: On<z.output<typeof progressSchema>>): void {
    const { stdout, stderr, progress, status } = step.payload;
    step.quiet();
    step.update({ stdout, stderr });
    step.send(step.data.owner, 'CONTAINER_PROGRESS', { progress, status });
  },
  EXITED(step: On<z.output<typeof exitReport>>): void {
    const { exitCode, stopped, stdout, stderr, result } = step.payload;
    const outcome = { exitStatus: exitCode ?? EXIT.invalid, diagnostics: explain(step), result };
    step.quiet();
    step.update({ stdout, stderr });
    if (exitCode === 0) step.raise('CONTAINER_EXITED_WITH_SUCCESS', outcome);
    else if (stopped || KILLED_CODES.includes(outcome.exitStatus))
      step.raise('CONTAINER_KILLED_ON_REQUEST', outcome);
    else step.raise('CONTAINER_EXITED_WITH_FAILURE', outcome);
  },
  ABANDON(step: On<Outcome>): void {
    step.quiet();
    if (isIn(step, 'DONE')) return;
    step.update({ abandoned: true });
    step.raise(step.state === 'KILLING' ? 'CONTAINER_KILLED_ON_REQUEST' : 'KILL_CONTAINER', step.payload);
  },
  PURGE: (step: On): void => step.deleteInstance(),
};
