import { extend } from '../base/extend.js';
import { storageFault } from '../base/json.js';
import { MAX_DATA_BYTES } from '../base/limits.js';
import { Problem } from '../base/problem.js';
import type { Secrets } from '../base/secrets.js';
import { quote } from '../base/text.js';
import { type Machine, type Snapshot, start } from '../core/index.js';
import { eventRefusal } from '../core/step.js';
import { idFault } from './address.js';
import type { Intent } from './operations.js';
import { refusalProblem } from './verdict.js';

// What a caller asks for is checked and sealed here, before it is queued. Each function throws a `Problem`.

export interface NewInstance {
  readonly id: string;
  /** A stored state to resume in; see `start`. */
  readonly state?: string;
  readonly data?: unknown;
  /** Default: the newest. */
  readonly machineVersion?: number;
  /** Holds it to what outside callers may send. */
  readonly external?: boolean;
}

export type OutgoingEvent = Omit<Extract<Intent, { kind: 'event' }>, 'kind' | 'inChart'>;

export function createIntent(
  machine: Machine,
  { id, state, data, external }: NewInstance,
  secrets: Secrets,
  now: number,
): Intent {
  const fault = idFault(id);
  if (fault) throw new Problem(400, 'invalid', `${fault}.`);
  // A trial run keeps bad data, and any secret in it, out of the queue.
  const trial = start(machine, { id, state, data, strict: external }, now);
  if (!trial.ok) throw refusalProblem(trial);
  const sealed = secrets.sealFields(data, machine.options.secrets);
  return { kind: 'create', state, data: sealed, machineVersion: machine.version };
}

/** Refuses an event that no state would accept. */
export function eventIntent(
  machine: Machine,
  snapshot: Snapshot,
  event: OutgoingEvent,
  secrets: Secrets,
): Intent {
  const refusal = eventRefusal(machine, snapshot, event);
  if (refusal) throw refusalProblem(refusal);
  return extend(event, { kind: 'event' as const, data: sealedData(machine, event, secrets) });
}

/** An event's `sealNested` is the machine's own code, and may throw. */
export function sealedData(
  machine: Machine,
  { name, data }: OutgoingEvent,
  secrets: Pick<Secrets, 'sealEvent'>,
): unknown {
  try {
    return secrets.sealEvent(data, machine.events.get(name));
  } catch (error) {
    // Its message may quote the secret.
    throw new Problem(
      422,
      'action-failed',
      `The sealNested of ${quote(name)} threw a ${Object(error).name ?? 'value'} for this data.`,
    );
  }
}

export function checkData(intent: Intent): void {
  const fault = 'data' in intent && storageFault('The data', intent.data);
  if (fault) throw new Problem(400, 'invalid', `${fault}.`);
  const bytes = 'data' in intent ? Buffer.byteLength(JSON.stringify(intent.data) ?? '') : 0;
  if (bytes > MAX_DATA_BYTES)
    throw new Problem(413, 'too-large', `The data is ${bytes} bytes, over the limit of ${MAX_DATA_BYTES}.`);
}
