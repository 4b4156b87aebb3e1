import type { z } from 'zod';
import type { Address } from '../../../index.js';
import { addCounters } from '../counters.js';
import { at, choreContainerId } from '../ids.js';
import { type Chore, EXIT, isBlameless, type Outcome, shorten } from '../work.js';
import { type On, UNFINISHED, type withCounters } from './mr-job-data.js';
import { killTasks, purgeSomeTasks } from './mr-job-tasks.js';
import { isIn, purge, range, requestContainer, tellParent, type WithDiagnostics } from './shared.js';

// A job's dealings with its application attempt, and with the workers that do its file work.

/** Chores are brief and take no room, so a full cluster cannot hold up a commit or a kill. */
const NO_NEEDS = { memoryMb: 0, vcores: 0, resources: 0 };

const choreContainer = ({ data }: On, round: number): Address =>
  at('rmContainer', choreContainerId(data.app, round));

export function startChore(step: On, chore: Chore): void {
  const { app, chores } = step.data;
  step.update({ chore, chores: chores + 1 });
  const request = { app, owner: at('job', step.id), work: { kind: chore }, needs: NO_NEEDS };
  requestContainer(step, choreContainer(step, chores).id, request);
}

function stopChore(step: On): void {
  if (step.data.chore === null) return;
  step.send(choreContainer(step, step.data.chores - 1), 'KILL', { exitStatus: EXIT.killedByMaster });
}

function register(step: On): void {
  if (!step.data.registered && !step.data.stopping) tellParent(step, 'REGISTERED');
  step.update({ registered: true });
}

function addDiagnostics(step: On, diagnostics: string): void {
  step.update({ diagnostics: shorten(`${step.data.diagnostics}\n${diagnostics}`.trim()) });
  if (diagnostics) step.noteError(diagnostics);
}

export const explain = (step: On<WithDiagnostics>): void => addDiagnostics(step, step.payload.diagnostics);

export function updateCounters(step: On<z.output<typeof withCounters>>): void {
  step.update({ counters: addCounters(step.data.counters, step.payload.counters) });
}

/** A chore that is still out has to end first, and its end leads here again. */
export function abort(step: On): void {
  if (step.data.chore !== null) stopChore(step);
  else if (step.data.hasOutput) startChore(step, 'abort');
  else step.raise('JOB_ABORT_COMPLETED');
}

export function abortCompleted(step: On): void {
  if (step.data.chore === null) return;
  addDiagnostics(step, 'The output folder may be left behind: no worker removed it in time.');
}

export function finish(step: On): void {
  if (step.data.finishedAt > 0) return;
  const finalStatus = isIn(step, 'SUCCEEDED', 'KILLED') ? step.state : 'FAILED';
  step.update({ finishedAt: step.now, ...(step.state === 'SUCCEEDED' && { progress: 1 }) });
  stopChore(step);
  if (isIn(step, 'ERROR', 'REBOOT')) killTasks(step);
  register(step);
  tellParent(step, 'UNREGISTERED', { finalStatus, diagnostics: step.data.diagnostics });
}

function planEnded(step: On<Outcome>): void {
  const { exitStatus, diagnostics, result } = step.payload;
  const { stopping } = step.data;
  if (stopping) {
    if (step.data.hasOutput) {
      step.raise('JOB_INIT', { maps: result?.maps ?? 0 });
      step.raise('JOB_START');
    }
    step.raise('JOB_KILL');
  } else if (result?.maps !== undefined) {
    step.raise('JOB_INIT', { maps: result.maps });
    step.raise('JOB_START');
    step.raise('JOB_SETUP_COMPLETED');
  } else if (isBlameless(exitStatus)) startChore(step, 'plan');
  else {
    step.raise('JOB_INIT');
    step.raise('JOB_INIT_FAILED', { diagnostics });
  }
}

function choreEnded(step: On<Outcome>): void {
  const { exitStatus, diagnostics } = step.payload;
  const { chore } = step.data;
  step.quiet();
  step.update({ chore: null });
  if (step.state === 'NEW') planEnded(step);
  else if (step.state === 'COMMITTING') {
    if (isBlameless(exitStatus)) startChore(step, 'commit');
    else step.raise(exitStatus === 0 ? 'JOB_COMMIT_COMPLETED' : 'JOB_COMMIT_FAILED', { diagnostics });
  } else if (isIn(step, 'FAIL_ABORT', 'KILL_ABORT')) {
    if (chore !== 'abort' || isBlameless(exitStatus)) abort(step);
    else {
      if (exitStatus !== 0) step.raise('JOB_DIAGNOSTIC_UPDATE', { diagnostics });
      step.raise('JOB_ABORT_COMPLETED');
    }
  }
}

export const commands = {
  CONTAINER_PLACED(step: On): void {
    step.quiet();
    step.update({ hasOutput: true });
  },
  CONTAINER_STARTED(step: On): void {
    step.quiet();
    register(step);
  },
  CONTAINER_PROGRESS: (step: On): void => step.quiet(),
  CONTAINER_ENDED: choreEnded,
  /** JOB_KILL would skip the clean-up in some states. A job that is failing already is left to it. */
  STOP(step: On<WithDiagnostics>): void {
    step.quiet();
    if (!isIn(step, ...UNFINISHED) || step.data.stopping) return;
    step.update({ stopping: true, diagnostics: step.payload.diagnostics });
    if (step.state === 'NEW') stopChore(step);
    else step.raise('JOB_KILL');
  },
  PURGE(step: On): void {
    step.quiet();
    if (!purgeSomeTasks(step)) step.send(at('job', step.id), 'PURGE');
    else
      purge(
        step,
        range(0, step.data.chores).map((round) => choreContainer(step, round)),
      );
  },
};
