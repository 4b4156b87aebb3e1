import { extend } from '../../base/extend.js';
import { Problem } from '../../base/problem.js';
import { settleChild } from '../../core/child-ends.js';
import type { Accepted, Machine } from '../../core/index.js';
import { settleUndelivered } from '../../core/leftovers.js';
import { drop } from '../../core/step.js';
import type { Instance } from '../instance.js';
import type { Request } from '../operations.js';
import { acceptanceVerdict, refusalProblem, refusalVerdict, type Verdict } from '../verdict.js';
import { applyStep } from './apply-step.js';
import { machineOf, type WithLookups } from './lookups.js';
import { isEarly, isRepeat, returnToSender } from './messages.js';
import { stepFor } from './request-steps.js';
import { instanceOf } from './state.js';
import type { Turn } from './turn.js';

/** With these the receiver's own table has decided against a message. Any other refusal goes back to the sender. */
const DECISIONS = ['not-allowed', 'guard', 'refused'];

/** Gives a request its verdict, unless it has one or came too early. Throws if a look-up fails. */
export function* handleRequest(turn: Turn, request: Request): WithLookups<void> {
  const { state } = turn;
  if (state.early.some(({ id }) => id === request.id) || (yield* isRepeat(turn, request))) return;
  if (yield* isEarly(turn, request)) {
    state.early.push(request);
    return;
  }
  const { verdict, answerKey } = yield* verdictFor(turn, request);
  const { id: requestId, at, fingerprint, secretsSignature } = request;
  state.verdicts.push({ requestId, at, body: extend(verdict, { fingerprint, secretsSignature }), answerKey });

  const follower = state.early.findIndex(({ after }) => after?.id === request.id);
  if (follower >= 0) state.parked.push(...state.early.splice(follower, 1));
}

function* verdictFor(turn: Turn, request: Request): WithLookups<{ verdict: Verdict; answerKey?: string }> {
  try {
    const { machine, result, facts, descendants } = yield* stepFor(turn, request);
    if (!result.ok) throw refusalProblem(result);
    const instance = yield* applyStep(turn, machine, result, { trace: request.trace, facts, descendants });
    const verdict = acceptanceVerdict(
      request.echo ? instance : undefined,
      request.fromInstance ? undefined : result.reply,
      result.isDeferred,
    );
    return { verdict, answerKey: request.fromInstance ? undefined : instance.answerKey };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (request.fromInstance) yield* noteRefused(turn, request, error);
    return { verdict: refusalVerdict(error) };
  }
}

/** An instance does not read the verdicts of its messages, so a refusal has to be told in another way. */
function* noteRefused(turn: Turn, request: Request, problem: Problem): WithLookups<void> {
  const { intent, trace } = request;
  const instance = instanceOf(turn.state);
  if (intent.kind === 'create' && problem.code === 'exists' && !intent.parent) return;
  const isReceived = instance !== undefined && problem.code !== 'not-found' && intent.kind !== 'create';
  const isCancellation = intent.kind === 'event' && intent.inChart === true;
  // Nothing is lost if a parent that is gone does not hear of its child, or a child that is gone is not ended.
  if (!isReceived && (isCancellation || intent.kind === 'child-ended' || intent.kind === 'delete')) return;
  if (isReceived) {
    const machine = yield* machineOf(instance);
    yield* applyStep(turn, machine, refusalRecord(machine, instance, request, problem.message, turn.now), {
      trace,
    });
  }
  const isReturned =
    !DECISIONS.includes(problem.code) || !isReceived || isCancellation
      ? returnToSender(turn, request, problem)
      : false;
  turn.reports.push({ kind: 'dropped', request, problem, isTold: isReceived || isReturned });
}

function refusalRecord(
  machine: Machine,
  instance: Instance,
  { intent, by }: Request,
  why: string,
  now: number,
): Accepted {
  if (intent.kind === 'undelivered') return settleUndelivered(machine, instance, intent, now, why);
  if (intent.kind === 'child-ended') return settleChild(machine, instance, intent.child, now, why);
  return drop(
    machine,
    instance,
    { name: 'name' in intent ? intent.name : intent.kind, by },
    `Dropped: ${why}`,
    now,
  );
}
