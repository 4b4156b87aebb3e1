import { messageOf } from '../../base/errors.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { settleChild } from '../../core/child-ends.js';
import {
  type Address,
  activeStates,
  type Machine,
  remove,
  type StepResult,
  start,
} from '../../core/index.js';
import { settleUndelivered } from '../../core/leftovers.js';
import { migrate } from '../../core/migrate.js';
import { move } from '../../core/move.js';
import { resumeHooks } from '../../core/pause.js';
import { unchanged } from '../../core/problems.js';
import { dismissProblem, retryProblems } from '../../core/retry.js';
import { step } from '../../core/step.js';
import { hasEnded, lostState } from '../../core/tree.js';
import { formatAddress } from '../address.js';
import { etagOf, type Instance } from '../instance.js';
import { sealedData } from '../intents.js';
import type { Intent, Request } from '../operations.js';
import { noSuchInstance, noSuchMachine } from '../verdict.js';
import type { StepOptions } from './apply-step.js';
import { checkChild } from './chart-children.js';
import {
  admit,
  claim,
  findMachine,
  lastRevision,
  machineOf,
  runnableMachineOf,
  type WithLookups,
} from './lookups.js';
import { addCleanup, instanceOf } from './state.js';
import type { Turn } from './turn.js';

type IntentOf<Kind> = Extract<Intent, { kind: Kind }>;

interface Stepped extends Pick<StepOptions, 'facts' | 'descendants'> {
  readonly machine: Machine;
  readonly result: StepResult;
}

/** Runs the part of the core that the request asks for. */
export function* stepFor(turn: Turn, request: Request): WithLookups<Stepped> {
  const { state, now } = turn;
  const { intent, by } = request;
  const instance = instanceOf(state);
  if (intent.kind === 'create')
    return yield* instance ? repeatedSpawn(request, instance) : creation(turn, request, intent);

  if (!instance) throw noSuchInstance(state.address);
  checkIdentity(request, instance);
  const needsState = ['event', 'move', 'undelivered', 'child-ended'].includes(intent.kind);
  const machine = yield* needsState ? runnableMachineOf(instance) : machineOf(instance);
  checkConditions(request, machine, instance);
  switch (intent.kind) {
    case 'event': {
      const { name, to, target, external, inChart } = intent;
      // A child may finish while its parent's cancellation is on the way.
      if (inChart && hasEnded(machine, instance)) return { machine, result: unchanged(instance) };
      // Callers' secrets were sealed before they were queued. An action has no key, so a message's are sealed here.
      const data = request.fromInstance ? sealedData(machine, intent, turn.secrets) : intent.data;
      return {
        machine,
        result: step(machine, instance, { name, data, to, target, external, by }, now),
      };
    }
    case 'delete':
      return { machine, result: remove(machine, instance, by, now), descendants: intent.descendants };
    case 'move':
      return { machine, result: move(machine, instance, { ...intent, by }, now) };
    case 'resume':
      return { machine, result: resumeHooks(instance, now) };
    case 'migrate':
      return yield* migration(turn, machine, instance, intent, by);
    case 'retry':
      return { machine, result: retryProblems(machine, instance, by, now) };
    case 'dismiss':
      return { machine, result: dismissProblem(machine, instance, by, now) };
    case 'undelivered':
      return { machine, result: settleUndelivered(machine, instance, intent, now) };
    case 'child-ended':
      return { machine, result: settleChild(machine, instance, intent.child, now) };
    case 'reseal':
      return { machine, result: unchanged(resealed(turn, instance)) };
    case 'reindex':
      yield* passIndexRevision(turn);
      for (const key of state.claims) yield* claim(key, state.address, state.revision);
      return { machine, result: unchanged(instance) };
  }
}

function* creation(turn: Turn, request: Request, intent: IntentOf<'create'>): WithLookups<Stepped> {
  const { state, now, secrets } = turn;
  const { parent, generation } = intent;
  const machine = yield* requestedMachine(turn, intent.machineVersion);
  if (generation !== undefined) checkChild(machine, generation);
  // Listed before it is taken, so that it is given up whatever happens next.
  if (state.cleanups?.at(-1)?.kind !== 'admission') addCleanup(state, { kind: 'admission' });
  if (!(yield* admit(state.address, machine.version))) throw noSuchMachine(machine.name);
  const reusesId = state.deletedAt !== null || (yield* passIndexRevision(turn));
  const data = secrets.sealFields(intent.data, machine.options.secrets);
  const result = start(
    machine,
    {
      id: state.address.id,
      state: intent.state,
      data,
      parent,
      by: request.by,
      strict: request.sender !== undefined,
    },
    now,
  );
  const facts = {
    reusesId: reusesId || undefined,
    parentIncarnation: parent && request.sender?.incarnation,
    generation,
  };
  return { machine, result, facts };
}

/** A new entity takes its revision from the clock, which may have been put back. True if the index knows this id. */
function* passIndexRevision({ state }: Turn): WithLookups<boolean> {
  const last = yield* lastRevision(state.address);
  state.revision = Math.max(state.revision, last ?? 0);
  return last !== undefined;
}

/** Spawning one's own child again does nothing, unless that has finished. */
function* repeatedSpawn(request: Request, instance: Instance): WithLookups<Stepped> {
  const taken = (why: string): Problem =>
    new Problem(409, 'exists', `The id ${quote(instance.id)} is taken${why}.`);
  const { sender, intent } = request;
  if (!sender || !('parent' in intent && intent.parent)) throw taken('');
  if (!isOwnChild(instance, sender)) throw taken(', and not by a child of this instance');
  const machine = yield* machineOf(instance);
  if (hasEnded(machine, instance)) throw taken(` by a child that has ended, in ${quote(instance.state)}`);
  return { machine, result: unchanged(instance) };
}

function namesAsParent({ parent }: Instance, sender: Address): boolean {
  return parent !== null && formatAddress(parent) === formatAddress(sender);
}

function isOwnChild(instance: Instance, sender: NonNullable<Request['sender']>): boolean {
  return (
    namesAsParent(instance, sender) &&
    (instance.parentIncarnation ?? sender.incarnation) === sender.incarnation
  );
}

function checkIdentity({ ifIncarnation, sender, toChild }: Request, instance: Instance): void {
  const { id } = instance;
  if (ifIncarnation !== undefined && ifIncarnation !== instance.incarnation)
    throw new Problem(404, 'not-found', `The instance was deleted, and another has the id ${quote(id)} now.`);
  if (
    sender &&
    ((toChild && instance.parent) || namesAsParent(instance, sender)) &&
    !isOwnChild(instance, sender)
  )
    throw new Problem(404, 'not-found', `${quote(id)} is not a child of this instance.`);
}

function checkConditions(
  { ifMatch, ifVersion, ifState }: Request,
  machine: Machine,
  instance: Instance,
): void {
  const { version, state } = instance;
  const etag = etagOf(instance);
  if (
    ifMatch?.includes(etag) === false ||
    ifVersion?.includes(version) === false ||
    ifState?.some((wanted) => activeStates(machine, instance).includes(wanted)) === false
  ) {
    const tag = etag === String(version) ? '' : ` Its ETag is ${quote(etag)}.`;
    const detail = `The instance has changed: it is at version ${version}, in the state ${quote(state)}.${tag}`;
    throw new Problem(412, 'precondition-failed', detail, { fields: { version, state, etag } });
  }
}

function* migration(
  turn: Turn,
  current: Machine,
  instance: Instance,
  { from, to, states, drop }: IntentOf<'migrate'>,
  by: string,
): WithLookups<Stepped> {
  const isThere = current.version === to && lostState(current, instance) === undefined;
  if (isThere || (from !== undefined && from !== current.version)) {
    const fields = { machineVersion: current.version };
    throw new Problem(409, 'other-version', `The instance is on version ${current.version} of its machine.`, {
      fields,
    });
  }
  const machine = current.version === to ? current : yield* requestedMachine(turn, to);
  // Earlier verdicts hold a new secret in plain text. A new key erases them.
  const hasNewSecret = machine.options.secrets?.some((field) => !current.options.secrets?.includes(field));
  const facts = hasNewSecret ? { answerKey: turn.secrets.newKey() } : undefined;
  return { machine, facts, result: migrate(current, machine, instance, { states, drop, by }, turn.now) };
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
