import { messageOf } from '../../base/errors.js';
import { quote } from '../../base/text.js';
import { type Address, activeStates, type HookOutcome, type Machine, step } from '../../core/index.js';
import { failureEventOf, TIMEOUT, withAlternatives } from '../../core/machine.js';
import { handles } from '../../core/tree.js';
import { formatAddress } from '../../runtime/address.js';
import { type CallRef, type CurrentCall, callsAheadOf, currentCalls } from '../../runtime/entity/calls.js';
import { type EntityState, instanceOf } from '../../runtime/entity/state.js';
import type { Instance } from '../../runtime/instance.js';
import { sealedData } from '../../runtime/intents.js';
import type { Intent, Request } from '../../runtime/operations.js';
import { answersOf } from './answers.js';
import { enabledTimers, withOnlyDue } from './clock.js';
import { faultAt, hasThrown } from './faults.js';
import { channelOf, type OpenCall, type Situation } from './situation.js';
import type { Outcome, World } from './world.js';

/** One thing that can happen next. */
export interface Move {
  /** It tells the move from every other in its situation. */
  readonly text: string;
  make(): Outcome;
}

interface Place {
  readonly world: World;
  readonly from: Situation;
  readonly entity: EntityState;
  readonly instance: Instance;
  readonly machine: Machine;
  /** `machine/id`. */
  readonly name: string;
}

/** Dated before any deadline, so that only a timer's own move fires it. */
const LONG_AGO = 0;
const FAILURE: HookOutcome = { kind: 'failed', error: 'It failed' };

export function withData(data: unknown): string {
  const json = JSON.stringify(data);
  return json === undefined || json === '{}' ? '' : ` with ${json}`;
}

export function requestFor(from: Situation, address: Address, intent: Intent): Request {
  return { op: 'request', address, id: `verify-${from.now}`, at: LONG_AGO, intent, by: 'verify' };
}

export function* movesFrom(world: World, from: Situation): Generator<Move> {
  yield* deliveries(world, from);
  for (const call of from.openCalls) yield* lateAnswers(world, from, call);
  for (const [name, entity] of from.entities) {
    const instance = instanceOf(entity);
    if (!instance) continue;
    const place = { world, from, entity, instance, name, machine: world.samplesOf(instance.machine).machine };
    for (const call of currentCalls(entity))
      if (callsAheadOf(entity, call).length === 0) yield* answers(place, call);
    yield* callersEvents(place);
    yield* timers(place);
    yield* lateEvents(place);
  }
}

function* deliveries(world: World, from: Situation): Generator<Move> {
  const channels = new Set<string>();
  for (const message of from.inFlight) {
    if (channels.has(channelOf(message))) continue;
    channels.add(channelOf(message));
    const { address, by, intent } = message;
    const rest = { ...from, inFlight: from.inFlight.filter((each) => each !== message) };
    yield {
      text: `${formatAddress(address)} ${describeMessage(intent)} ${by}`,
      make: () => world.apply(rest, address, { ...message, at: LONG_AGO, after: undefined }),
    };
  }
}

function describeMessage(intent: Intent): string {
  if (intent.kind === 'event') return `gets ${quote(intent.name)} from`;
  if (intent.kind === 'create') return 'is spawned by';
  if (intent.kind === 'child-ended') return 'hears of the end of';
  return intent.kind === 'delete' ? 'is deleted by' : 'gets its message back from';
}

function describeAnswer(answer: HookOutcome): string {
  if ('error' in answer) return 'fails';
  return `${answer.event === undefined ? 'succeeds' : `answers ${quote(answer.event)}`}${withData(answer.data)}`;
}

function report(
  world: World,
  from: Situation,
  address: Address,
  call: CallRef,
  outcome?: HookOutcome,
): Outcome {
  const { incarnation, step: number } = call;
  return world.apply(from, address, {
    op: 'result',
    address,
    incarnation,
    step: number,
    outcome,
    at: LONG_AGO,
  });
}

function* lateAnswers(world: World, from: Situation, call: OpenCall): Generator<Move> {
  const subject = `${formatAddress(call.address)}: the superseded hook ${quote(call.hook)}`;
  for (const answer of call.answers)
    yield {
      text: `${subject} ${describeAnswer(answer)}`,
      make: () => report(world, from, call.address, call, answer),
    };
  yield { text: `${subject} ends with no effect`, make: () => report(world, from, call.address, call) };
}

function* answers(
  { world, from, entity, instance, machine, name }: Place,
  call: CurrentCall,
): Generator<Move> {
  const { name: hook, notBefore } = call.hook;
  const subject = `${name}: the hook ${quote(hook)}`;
  let found: ReturnType<typeof answersOf>;
  try {
    found = answersOf(world.samplesOf(machine.name), instance, call.hook, world.secrets);
  } catch (error) {
    const fault = faultAt(
      instance,
      'threw',
      `The hook ${quote(hook)} cannot make its call. ${messageOf(error)}`,
    );
    yield { text: `${subject} is due`, make: () => ({ situation: from, fault, instance }) };
    return;
  }
  if (found.areGuessed)
    world.assumptions.add(
      `The answers of the hook ${quote(hook)} of ${machine.name} were guessed. The examples can give them.`,
    );
  // With no event for it, a failure only waits for a retry, which leads back here.
  const isHeard =
    machine.hooks.get(hook)?.onFailure !== undefined ||
    handles(machine, instance, failureEventOf(machine, hook));
  const due = { ...from, now: Math.max(from.now, notBefore) };
  for (const answer of [...found.successes, ...(isHeard && !found.isSkipped ? [FAILURE] : [])])
    yield {
      text: `${subject} ${found.isSkipped ? 'makes no call' : describeAnswer(answer)}`,
      make: () => report(world, due, entity.address, call, answer),
    };
}

function* callersEvents({ world, from, entity, instance, machine, name }: Place): Generator<Move> {
  const samples = world.samplesOf(machine.name);
  const { events = {} } = samples.examples;
  for (const [event, { internal }] of machine.events) {
    const isGiven = Object.hasOwn(events, event);
    if ((internal && !isGiven) || instance.deferred?.some((waiting) => waiting.name === event)) continue;
    const payloads = samples.payloads(event, instance);
    if (payloads.length === 0 && !isGiven) world.untried.add(`${quote(event)} of ${machine.name}`);
    for (const data of payloads)
      for (const to of targetsOf(machine, instance, event)) {
        const sent = { name: event, data, to, external: !internal };
        const text = `${name}: a caller sends ${quote(event)}${withData(data)}${to ? ` to ${quote(to)}` : ''}`;
        const trial = step(machine, instance, sent, from.now);
        if (trial.ok) {
          const make = (): Outcome => {
            const intent = {
              ...sent,
              kind: 'event',
              data: sealedData(machine, sent, world.secrets),
            } as const;
            return world.apply(from, entity.address, requestFor(from, entity.address, intent));
          };
          yield { text, make };
        } else if (hasThrown(trial))
          yield {
            text,
            make: () => ({ situation: from, fault: faultAt(instance, 'threw', trial.message), instance }),
          };
        else if (trial.code === 'invalid' && isGiven)
          world.untried.add(`${quote(event)} of ${machine.name} (${trial.message})`);
      }
  }
}

/** Where a row has several targets and no action, the sender picks. */
function targetsOf(machine: Machine, instance: Instance, event: string): (string | undefined)[] {
  const nodes = [machine.root, ...activeStates(machine, instance).map((state) => machine.states.get(state))];
  const rows = nodes.flatMap((node) => withAlternatives(node?.rows.get(event)));
  return [
    undefined,
    ...new Set(rows.flatMap(({ to, isFork, action }) => (to.length > 1 && !isFork && !action ? to : []))),
  ];
}

function* timers({ world, from, entity, machine, name }: Place): Generator<Move> {
  for (const timer of enabledTimers(machine, entity)) {
    const now = Math.max(from.now, Number(timer.at));
    const which =
      timer.name === TIMEOUT
        ? `the timeout of ${quote(timer.state ?? '')}`
        : `the timer ${quote(timer.name)}`;
    const make = (): Outcome => {
      const entities = new Map(from.entities).set(name, withOnlyDue(entity, timer, now + 1));
      return world.apply({ ...from, now, entities }, entity.address, { op: 'wake', at: now });
    };
    yield { text: `${name}: ${which} fires`, make };
  }
}

function* lateEvents({ world, from, entity, instance, machine, name }: Place): Generator<Move> {
  const samples = world.samplesOf(machine.name);
  for (const event of samples.examples.late ?? []) {
    const mark = `${name} ${event}`;
    if (from.arrived.includes(mark)) continue;
    const payloads = samples.payloads(event, instance);
    if (payloads.length === 0) world.untried.add(`${quote(event)} of ${machine.name}`);
    for (const data of payloads) {
      const message = {
        ...requestFor(from, entity.address, { kind: 'event', name: event, data }),
        fromInstance: true,
      };
      yield {
        text: `${name} gets the late ${quote(event)}${withData(data)}`,
        make: () => world.apply({ ...from, arrived: [...from.arrived, mark] }, entity.address, message),
      };
    }
  }
}
