import type { Connection } from './connection.js';
import { BmcError } from './errors.js';
import { actionInfo, type System } from './resources.js';
import { again, done, keepWaiting, type Progress, retryLater, type StepResult } from './step.js';
import { readSystem } from './system.js';
import { accepted, followTask } from './tasks.js';

export type PowerTarget = 'on' | 'off' | 'soft off';

/**
 * Only reset types that name an end state are used. Repeating one is harmless, where repeating
 * ForceRestart or PushPowerButton after a crash would boot the server twice.
 */
const GOALS = {
  on: { state: 'On', passing: 'PoweringOn', types: ['On', 'ForceOn'] },
  off: { state: 'Off', passing: 'PoweringOff', types: ['ForceOff'] },
  'soft off': { state: 'Off', passing: 'PoweringOff', types: ['GracefulShutdown'] },
};

const CONFLICT_RETRIES = { attempts: 7, delayMs: 10_000 };
const RESEND_ON_AFTER_MS = 20_000;

export interface Reset {
  target: string;
  /** Undefined when the BMC does not say. */
  types: string[] | undefined;
}

export async function readReset(bmc: Connection, { path, body }: System): Promise<Reset> {
  const action = body.Actions?.['#ComputerSystem.Reset'];
  if (!action?.target)
    throw new BmcError('unsupported', `${path} has no Reset action, so it has no power control`);
  const inline = action['ResetType@Redfish.AllowableValues'];
  const info = inline ? undefined : await bmc.find(action['@Redfish.ActionInfo'], actionInfo);
  const listed = info?.body.Parameters.find(({ Name }) => Name === 'ResetType')?.AllowableValues;
  return { target: action.target, types: inline ?? listed };
}

const MOMENTARY = { nmi: ['Nmi'], restart: ['ForceRestart'], 'soft restart': ['GracefulRestart'] };

export function resetTypeFor({ types }: Reset, target: PowerTarget | keyof typeof MOMENTARY): string {
  const wanted =
    target === 'on' || target === 'off' || target === 'soft off' ? GOALS[target].types : MOMENTARY[target];
  const type = wanted.find((name) => types?.includes(name) ?? true);
  if (type) return type;
  throw new BmcError('unsupported', `The BMC does not offer ${wanted[0]}; it offers ${types?.join(', ')}`);
}

export async function ensurePower(
  bmc: Connection,
  target: PowerTarget,
  state: Progress,
  timeoutMs: number = defaultTimeoutMs(bmc, target),
): Promise<StepResult> {
  const goal = GOALS[target];
  const wait = (progress: Progress, { body }: System): StepResult =>
    keepWaiting(progress, {
      now: bmc.now(),
      timeoutMs,
      what: `power ${target} (${goal.types[0]})`,
      seen: `the BMC reports ${body.PowerState ?? 'no power state'}`,
    });

  const before = await readSystem(bmc);
  if (before.body.PowerState === goal.state) return done();
  const task = await followTask(bmc, state, `to power ${target}`);
  const overdue = state.sentAt !== undefined && bmc.now() - (state.since ?? 0) >= timeoutMs;
  if (task.running || overdue || !shouldSend(target, before, state, bmc.now()))
    return wait(task.state, before);

  const reset = await readReset(bmc, before);
  const type = resetTypeFor(reset, target);
  const reply = await bmc.post(reset.target, { ResetType: type });
  const after = await readSystem(bmc);
  // A refusal often means "already so", and an acceptance proves nothing: only the state counts.
  if (after.body.PowerState === goal.state) return done();
  const resent = state.sentAt !== undefined;
  if (reply.ok || resent || after.body.PowerState === goal.passing) {
    return wait({ ...accepted(state, reply, bmc.now()), ...(resent && { since: state.since }) }, after);
  }
  const error = reply.toError(`to power ${target} with ${type}`);
  const notReady = reply.status === 409 || (reply.status === 400 && isAboutState(target, error));
  if (notReady) return retryLater(state, error, CONFLICT_RETRIES);
  throw error;
}

function defaultTimeoutMs({ info }: Connection, target: PowerTarget): number {
  const soft = target === 'soft off';
  return (soft ? (info.soft_power_off_timeout ?? 600) : (info.power_state_change_timeout ?? 60)) * 1000;
}

function shouldSend(target: PowerTarget, { body }: System, { sentAt }: Progress, now: number): boolean {
  // A forced off cuts a transition short; the others wait for it to end.
  if (sentAt === undefined) return target === 'off' || !body.PowerState?.startsWith('Powering');
  // Some BMCs accept On and do nothing.
  return target === 'on' && body.PowerState === 'Off' && now - sentAt >= RESEND_ON_AFTER_MS;
}

function isAboutState(target: PowerTarget, { bmcMessage = '' }: BmcError): boolean {
  if (/NotSupported|NotInList|Unknown|not supported/i.test(bmcMessage)) return false;
  return target === 'on' || /SystemState|Conflict|InUse/i.test(bmcMessage);
}

/** For a server that must never be off. A restart cannot be read back, so after a crash it may be made twice. */
export async function restart(
  bmc: Connection,
  kind: 'restart' | 'soft restart',
  state: Progress,
): Promise<StepResult> {
  const system = await readSystem(bmc);
  if (state.since !== undefined || system.body.PowerState !== 'On') return ensurePower(bmc, 'on', state);
  const reset = await readReset(bmc, system);
  const reply = await bmc.post(reset.target, { ResetType: resetTypeFor(reset, kind) });
  if (!reply.ok) throw reply.toError('to restart the server');
  return again(0, accepted(state, reply, bmc.now()), 'restarting');
}

/** An interrupt leaves nothing to read back, so one whose answer was lost is reported, not repeated. */
export async function injectNmi(bmc: Connection): Promise<StepResult> {
  const system = await readSystem(bmc);
  if (system.body.PowerState === 'Off')
    throw new BmcError('refused', 'Cannot send an NMI: the server is off');
  const reset = await readReset(bmc, system);
  const reply = await bmc
    .post(reset.target, { ResetType: resetTypeFor(reset, 'nmi') })
    .catch((error: unknown) => {
      if (!(error instanceof BmcError) || error.kind !== 'unreachable') throw error;
      throw new BmcError('timeout', `The NMI may or may not have been sent. ${error.message}`);
    });
  if (!reply.ok) throw reply.toError('to send an NMI');
  return done();
}
