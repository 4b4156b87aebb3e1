import { messageOf } from '../../base/errors.js';
import { extend } from '../../base/extend.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { type Machine, migrate, remove, type StepResult, start, step } from '../../core/index.js';
import { drop } from '../../core/step.js';
import type { Instance } from '../instance.js';
import type { Intent, Request } from '../operations.js';
import {
  acceptanceVerdict,
  noSuchInstance,
  noSuchMachine,
  refusalProblem,
  refusalVerdict,
  type Verdict,
} from '../verdict.js';
import { applyStep } from './apply-step.js';
import { claim, findMachine, machineOf, type WithLookups } from './lookups.js';
import { isEarly, isRepeat } from './messages.js';
import { instanceOf } from './state.js';
import type { Turn } from './turn.js';

interface Stepped {
  readonly machine: Machine;
  readonly result: StepResult;
}

/** Gives a request its verdict, unless it has one or came too early. Throws if a look-up fails. */
export function* handleRequest(turn: Turn, request: Request): WithLookups<void> {
  const { state } = turn;
  if (state.early.some(({ id }) => id === request.id) || (yield* isRepeat(turn, request))) return;
  if (yield* isEarly(turn, request)) {
    state.early.push(request);
    return;
  }
  const verdict = yield* verdictFor(turn, request);
  state.verdicts.push({
    requestId: request.id,
    at: request.at,
    body: extend(verdict, { fingerprint: request.fingerprint }),
  });

  const follower = state.early.findIndex(({ after }) => after?.id === request.id);
  if (follower >= 0) state.parked.push(...state.early.splice(follower, 1));
}

function* verdictFor(turn: Turn, request: Request): WithLookups<Verdict> {
  try {
    const { machine, result } = yield* stepFor(turn, request);
    if (!result.ok) throw refusalProblem(result);
    const instance = yield* applyStep(turn, machine, result, request.trace);
    return acceptanceVerdict(request.echo ? instance : undefined, result.reply);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (request.fromInstance) yield* noteDropped(turn, request, error);
    return refusalVerdict(error);
  }
}

/** An instance does not read the verdicts of its messages, so a refusal goes in the receiver's history. */
function* noteDropped(turn: Turn, request: Request, problem: Problem): WithLookups<void> {
  const { intent, by, trace } = request;
  const instance = instanceOf(turn.state);
  const inHistory = instance !== undefined && intent.kind === 'event';
  if (inHistory) {
    const machine = yield* machineOf(instance);
    const dropped = drop(
      machine,
      instance,
      { name: intent.name, by },
      `Dropped: ${problem.message}`,
      turn.now,
    );
    yield* applyStep(turn, machine, dropped, trace);
  }
  turn.reports.push({ kind: 'dropped', request, problem, inHistory });
}

/** Runs the part of the core that the request asks for. */
function* stepFor(turn: Turn, request: Request): WithLookups<Stepped> {
  // Callers' secrets were sealed before they were queued. An action has no key, so a message's are sealed here.
  const { state, now, secrets } = turn;
  const { intent, by, fromInstance } = request;
  const instance = instanceOf(state);
  if (intent.kind === 'create') {
    if (instance) throw new Problem(409, 'exists', `The id ${quote(instance.id)} is taken.`);
    const machine = yield* requestedMachine(turn, intent.machineVersion);
    const data = fromInstance ? secrets.sealFields(intent.data, machine.options.secrets) : intent.data;
    const options = { id: state.address.id, state: intent.state, data, parent: intent.parent, by };
    return { machine, result: start(machine, options, now) };
  }

  if (!instance) throw noSuchInstance(state.address);
  checkConditions(request, instance);
  const machine = yield* machineOf(instance);
  switch (intent.kind) {
    case 'event': {
      const { name, to, target, external } = intent;
      const data = fromInstance ? secrets.sealEvent(intent.data, machine.events.get(name)) : intent.data;
      return { machine, result: step(machine, instance, { name, data, to, target, external, by }, now) };
    }
    case 'delete':
      return { machine, result: remove(machine, instance, by, now) };
    case 'migrate':
      return yield* migration(turn, machine, instance, intent, by);
    case 'reseal':
      return { machine, result: { ok: true, snapshot: resealed(turn, instance), effects: [] } };
    case 'reindex':
      for (const key of state.claims) yield* claim(key, state.address, state.revision);
      return { machine, result: { ok: true, snapshot: instance, effects: [] } };
  }
}

function checkConditions({ ifVersion, ifState }: Request, { version, state }: Instance): void {
  if ((ifVersion && !ifVersion.includes(version)) || (ifState && !ifState.includes(state))) {
    const detail = `The instance has changed: it is at version ${version}, in the state ${quote(state)}.`;
    throw new Problem(412, 'precondition-failed', detail, { fields: { version, state } });
  }
}

function* migration(
  turn: Turn,
  current: Machine,
  instance: Instance,
  { from, to, states }: Extract<Intent, { kind: 'migrate' }>,
  by: string,
): WithLookups<Stepped> {
  if (current.version === to || (from !== undefined && from !== current.version)) {
    const fields = { machineVersion: current.version };
    throw new Problem(409, 'other-version', `The instance is on version ${current.version} of its machine.`, {
      fields,
    });
  }
  const machine = yield* requestedMachine(turn, to);
  return { machine, result: migrate(current, machine, instance, { states, by }, turn.now) };
}

function resealed({ secrets }: Turn, instance: Instance): Instance {
  try {
    return JSON.parse(secrets.reseal(JSON.stringify(instance)));
  } catch (error) {
    throw new Problem(409, 'cannot-reseal', messageOf(error));
  }
}

/** The request named this version, so it is refused if there is none. */
function* requestedMachine({ state }: Turn, version: number | undefined): WithLookups<Machine> {
  const machine = yield* findMachine(state.address.machine, version);
  if (!machine) throw noSuchMachine(state.address.machine, version);
  return machine;
}
