import { messageOf } from '../../base/errors.js';
import { extend } from '../../base/extend.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { type Machine, migrate, remove, type StepResult, start, step } from '../../core/index.js';
import { drop } from '../../core/step.js';
import { takeClaim } from '../claims.js';
import type { Instance } from '../instance.js';
import type { Intent, Request } from '../operations.js';
import { requireMachine } from '../runtime.js';
import { noSuchInstance, noSuchMachine, refusalProblem, refusalVerdict, type Verdict } from '../verdict.js';
import { adopt } from './adopt.js';
import { isEarly, isRepeat } from './mail.js';
import { instanceOf } from './state.js';
import { promptly, type Turn } from './turn.js';

/** Gives a request its verdict, unless it has one or came too early. Throws if the store or a definition fails. */
export async function handleRequest(turn: Turn, request: Request): Promise<void> {
  const { state } = turn;
  if (state.early.some(({ id }) => id === request.id) || (await isRepeat(turn, request))) return;
  if (await isEarly(turn, request)) {
    state.early.push(request);
    return;
  }
  const verdict = await judge(turn, request);
  state.verdicts.push({
    requestId: request.id,
    at: request.at,
    body: extend(verdict, { fingerprint: request.fingerprint }),
  });

  const follower = state.early.findIndex(({ after }) => after?.id === request.id);
  if (follower >= 0) state.parked.push(...state.early.splice(follower, 1));
}

async function judge(turn: Turn, request: Request): Promise<Verdict> {
  try {
    const { machine, result } = await decide(turn, request);
    if (!result.ok) throw refusalProblem(result);
    const instance = await adopt(turn, machine, result, request.trace);
    return { format: 1, ok: true, instance: request.echo ? instance : undefined, reply: result.reply };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (request.fromInstance) await recordDropped(turn, request, error);
    return refusalVerdict(error);
  }
}

/** No sender reads this refusal, so the history keeps it. */
async function recordDropped(
  turn: Turn,
  { intent, by, trace }: Request,
  { code, message }: Problem,
): Promise<void> {
  const { runtime, state, now } = turn;
  const instance = instanceOf(state);
  if (instance && intent.kind === 'event') {
    const machine = await machineOf(turn, instance);
    await adopt(
      turn,
      machine,
      drop(machine, instance, { name: intent.name, by }, `Dropped: ${message}`, now),
      trace,
    );
  } else if (code !== 'exists') {
    runtime.log.warn('A message from another instance was dropped', {
      ...state.address,
      by,
      code,
      requestId: trace,
    });
  }
}

async function decide(turn: Turn, request: Request): Promise<{ machine: Machine; result: StepResult }> {
  const { state, now } = turn;
  const { intent, by, fromInstance } = request;
  // Callers' secrets were sealed before they were queued. An action has no key, so its are sealed here.
  const { secrets } = turn.runtime;
  const instance = instanceOf(state);
  if (intent.kind === 'create') {
    if (instance) throw new Problem(409, 'exists', `The id ${quote(instance.id)} is taken.`);
    const machine = await findMachine(turn, intent.machineVersion);
    const options = {
      id: state.address.id,
      state: intent.state,
      data: fromInstance ? secrets.sealFields(intent.data, machine.options.secrets) : intent.data,
      parent: intent.parent,
      by,
    };
    return { machine, result: start(machine, options, now) };
  }

  if (!instance) throw noSuchInstance(state.address);
  checkConditions(request, instance);
  const machine = await machineOf(turn, instance);
  switch (intent.kind) {
    case 'event': {
      const data = fromInstance
        ? secrets.sealEvent(intent.data, machine.events.get(intent.name))
        : intent.data;
      return { machine, result: step(machine, instance, extend(intent, { by, data }), now) };
    }
    case 'delete':
      return { machine, result: remove(machine, instance, by, now) };
    case 'migrate':
      return migration(turn, machine, instance, intent, by);
    case 'reseal':
      return { machine, result: { ok: true, snapshot: resealed(turn, instance), effects: [] } };
    case 'reindex':
      for (const claim of state.claims)
        await promptly(
          'Claiming a unique value',
          takeClaim(turn.runtime.store, claim, state.address, state.revision),
        );
      return { machine, result: { ok: true, snapshot: instance, effects: [] } };
  }
}

function checkConditions({ ifVersion, ifState }: Request, { version, state }: Instance): void {
  if ((ifVersion && !ifVersion.includes(version)) || (ifState && !ifState.includes(state))) {
    const detail = `The instance has changed: it is at version ${version}, in the state ${quote(state)}.`;
    throw new Problem(412, 'precondition-failed', detail, { fields: { version, state } });
  }
}

async function migration(
  turn: Turn,
  current: Machine,
  instance: Instance,
  { from, to, states }: Extract<Intent, { kind: 'migrate' }>,
  by: string,
): Promise<{ machine: Machine; result: StepResult }> {
  if (current.version === to || (from !== undefined && from !== current.version)) {
    const fields = { machineVersion: current.version };
    throw new Problem(409, 'other-version', `The instance is on version ${current.version} of its machine.`, {
      fields,
    });
  }
  const machine = await findMachine(turn, to);
  return { machine, result: migrate(current, machine, instance, { states, by }, turn.now) };
}

function resealed({ runtime }: Turn, instance: Instance): Instance {
  try {
    return JSON.parse(runtime.secrets.reseal(JSON.stringify(instance)));
  } catch (error) {
    throw new Problem(409, 'cannot-reseal', messageOf(error));
  }
}

async function findMachine({ runtime, state }: Turn, version: number | undefined): Promise<Machine> {
  const machine = await promptly(
    'Loading a definition',
    runtime.machines.find(state.address.machine, version),
  );
  if (!machine) throw noSuchMachine(state.address.machine, version);
  return machine;
}

export function machineOf({ runtime }: Turn, { machine, machineVersion }: Instance): Promise<Machine> {
  return promptly('Loading a definition', requireMachine(runtime, machine, machineVersion));
}
