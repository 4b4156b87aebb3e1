import { quote } from '../base/text.js';
import { groupOf, hearOfEnd } from './child-ends.js';
import { finishEvent } from './commit.js';
import { isSameData } from './data-schema.js';
import type { Step, Undelivered } from './definition.js';
import { transact } from './dispatch.js';
import { withDoubt } from './doubt.js';
import { Draft } from './draft.js';
import type { HookOutcome } from './hook.js';
import { hooksOf, senderOf } from './hook-runs.js';
import type { Action, Machine } from './machine.js';
import { keep, replaceProblem, unchanged } from './problems.js';
import type {
  Accepted,
  MachineEvent,
  MessageEffect,
  Snapshot,
  StepResult,
  UntakenAnswer,
} from './snapshot.js';
import { drop } from './step.js';

// What no row of the table takes is offered to an action, and otherwise kept as a problem.
// `failure` is why the action's step could not be stored, when a caller has tried that already.

function offer(
  machine: Machine,
  snapshot: Snapshot,
  event: MachineEvent,
  action: Action,
  now: number,
): StepResult {
  return transact(new Draft(machine, snapshot, event, now), (draft) => {
    draft.payload = event.data;
    action(draft);
    finishEvent(draft, snapshot.state);
  });
}

/** Records what a superseded call answered. `call` is its number. */
export function settleLateAnswer(
  machine: Machine,
  snapshot: Snapshot,
  hook: string,
  outcome: HookOutcome,
  now: number,
  { failure, call }: { failure?: string; call?: number } = {},
): Accepted {
  if ('error' in outcome) {
    const why = `Failed after it was superseded: ${outcome.error}`;
    const event = { name: 'hook-answered', by: senderOf(hook) };
    const problems = withDoubt(
      snapshot.problems ?? [],
      { name: hook, inDoubt: outcome.inDoubt },
      outcome.error,
      now,
    );
    return drop(machine, { ...snapshot, problems }, event, why, now);
  }
  // A repeat under the same key has answered, which says what became of the calls before it.
  const doubt = snapshot.problems?.find(
    (problem) => problem.kind === 'answer' && problem.call === call && call !== undefined,
  );
  return offerAnswer(
    machine,
    replaceProblem(snapshot, doubt),
    hook,
    { event: outcome.event, data: outcome.data, late: true },
    now,
    {
      failure,
    },
  );
}

/** A superseded call is not made again, so if the service stopped during it, only the outside system knows. */
export function settleUnknownAnswer(
  machine: Machine,
  snapshot: Snapshot,
  hook: string,
  now: number,
): Accepted {
  const cause = `The service restarted while a superseded call of ${quote(hook)} may have been open, so its answer is not known. See whether it took effect`;
  return keep(
    machine,
    snapshot,
    { name: 'hook-unanswered', by: senderOf(hook) },
    { kind: 'answer', cause, since: now, hook },
    now,
  );
}

/** `refusal` is why the answer's own event was refused. */
export function offerAnswer(
  machine: Machine,
  snapshot: Snapshot,
  hook: string,
  answer: UntakenAnswer,
  now: number,
  { failure, refusal }: { failure?: string; refusal?: string } = {},
): Accepted {
  const heir = hooksOf(snapshot).find(({ formerly }) => formerly?.name === hook);
  const { onAnswer, abortable } = machine.hooks.get(hook) ?? machine.hooks.get(heir?.name ?? '') ?? {};
  const fields = typeof answer.data === 'object' ? Object.keys(answer.data ?? {}) : [];
  const hasData = typeof answer.data === 'object' ? fields.length > 0 : answer.data !== undefined;
  if (!answer.late && (!hasData || (abortable && !onAnswer))) return unchanged(snapshot);

  const what = [
    answer.event === undefined ? 'Answered' : `Answered ${quote(answer.event)}`,
    answer.late && ' after it was superseded',
    hasData && `, with ${fields.join(', ') || 'data'}`,
  ]
    .filter(Boolean)
    .join('');
  const event = { name: 'hook-answered', by: senderOf(hook), data: answer };
  const record: Action = (step) => {
    onAnswer?.(step);
    // A poll often repeats what the last one said.
    if (!answer.late && isSameData(step.data, snapshot.data)) step.quiet();
    else step.note(what);
  };
  const isTaken = failure === undefined && (onAnswer !== undefined || !hasData);
  const result = isTaken ? offer(machine, snapshot, event, record, now) : undefined;
  if (result?.ok) return result;

  const isKept = snapshot.problems?.some(
    (kept) => kept.kind === 'answer' && kept.hook === hook && isSameData(kept.answer, answer),
  );
  if (isKept && !answer.late) return unchanged(snapshot);
  const why =
    failure ??
    (result
      ? result.message
      : (refusal ??
        (machine.hooks.has(hook)
          ? 'The hook has no onAnswer action to take it.'
          : 'This version has no such hook.')));
  return keep(
    machine,
    snapshot,
    event,
    { kind: 'answer', cause: `${what}. ${why}`, since: now, hook, answer },
    now,
  );
}

/** An `onUndelivered` for a machine whose peers may be deleted at any time. Any other cause is still a problem. */
export function ignoreIfGone(step: Pick<Step<unknown, Undelivered>, 'payload' | 'quiet' | 'refuse'>): void {
  if (step.payload.code !== 'not-found') step.refuse('Its receiver is there, and did not take it.');
  step.quiet();
}

/** Tells an instance that a message of its own did not take effect. */
export function settleUndelivered(
  machine: Machine,
  snapshot: Snapshot,
  { message, code, detail }: { message: MessageEffect; code: string; detail: string },
  now: number,
  failure?: string,
): Accepted {
  const { to, data } = message;
  if (message.inChart && message.kind === 'spawn') {
    if (!groupOf(snapshot, to)) return unchanged(snapshot);
    const child = { ...to, state: null, failed: true, error: `could not be created: ${detail}` };
    const heard = failure === undefined ? hearOfEnd(machine, snapshot, child, now) : undefined;
    if (heard?.ok) return heard;
  }
  const name = message.kind === 'send' ? message.event : undefined;
  const cause = `${name === undefined ? 'The spawn of' : `The event ${quote(name)} for`} ${to.machine}/${to.id} did not take effect: ${detail}`;
  const event = { name: 'undelivered', by: 'statehouse' };
  const payload: Undelivered = { to, event: name, data, code };
  const action = failure === undefined ? machine.onUndelivered : undefined;
  const result = action && offer(machine, snapshot, { ...event, data: payload, error: cause }, action, now);
  if (result?.ok) return result;
  return keep(machine, snapshot, event, { kind: 'message', cause, since: now, message }, now);
}
