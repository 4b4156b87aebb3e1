import { messageOf } from '../../base/errors.js';
import { extend } from '../../base/extend.js';
import { storageFault } from '../../base/json.js';
import { MAX_DATA_BYTES } from '../../base/limits.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import { replayNext } from '../../core/deferred.js';
import { withHooks } from '../../core/hook-runs.js';
import { type Accepted, activeStates, hooksOf, type Machine, type Snapshot } from '../../core/index.js';
import { NO_OPTIONAL_FIELDS } from '../../core/snapshot.js';
import { countedLabel } from '../../store/counted-labels.js';
import { idFault } from '../address.js';
import { packDetails } from '../change-details.js';
import { claimKey } from '../claims.js';
import type { Instance } from '../instance.js';
import type { Descendant } from '../operations.js';
import { noteSuperseded } from './calls.js';
import { endOf } from './chart-children.js';
import { cancelTimers } from './due-work.js';
import { claim, type WithLookups } from './lookups.js';
import { queueMessages, withDeletions } from './messages.js';
import { instanceOf } from './state.js';
import type { Turn } from './turn.js';

export interface StepOptions {
  /** The HTTP request that led to it, for logs. */
  readonly trace?: string;
  readonly facts?: Pick<Instance, 'parentIncarnation' | 'generation' | 'reusesId' | 'answerKey'>;
  /** To delete along with it. */
  readonly descendants?: readonly Descendant[];
}

/**
 * Makes an accepted step the entity's state, puts its effects in the outbox, and replays the deferred events that
 * it lets through. Throws a `Problem` if the step breaks a limit or shares a unique value, and then the instance
 * is unchanged.
 */
export function* applyStep(
  turn: Turn,
  machine: Machine,
  accepted: Accepted,
  options: StepOptions = {},
): WithLookups<Instance> {
  let instance = yield* storeStep(turn, machine, accepted, options);
  for (const _ of instance.deferred ?? []) {
    const replay = turn.state.instance && replayNext(machine, instance, turn.now);
    if (!replay) break;
    try {
      instance = yield* storeStep(turn, machine, replay);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const kept = replayNext(
        machine,
        instanceOf(turn.state) as Instance,
        turn.now,
        error.message,
      ) as Accepted;
      instance = yield* storeStep(turn, machine, kept);
    }
  }
  return instance;
}

function* storeStep(
  turn: Turn,
  machine: Machine,
  accepted: Accepted,
  { trace, facts, descendants }: StepOptions = {},
): WithLookups<Instance> {
  const { state, now, secrets } = turn;
  const { effects } = accepted;
  const before = state.instance;
  const deleted = effects.some(({ kind }) => kind === 'delete');
  const messages = effects.filter((effect) => effect.kind === 'send' || effect.kind === 'spawn');
  const records = effects.filter((effect) => effect.kind === 'record');

  // An action or a migration may have put plain text in a secret field.
  const sealed = secrets.sealFields(accepted.snapshot.data, machine.options.secrets);
  const snapshot = extend(withTrace(turn, machine, accepted.snapshot), { data: sealed });
  const data = checkedJson("The instance's data", snapshot.data);
  if (snapshot.hook)
    checkedJson("The hook's input and memo", snapshot.otherHooks ? hooksOf(snapshot) : snapshot.hook);
  if (accepted.reply !== undefined) checkedJson('The reply', accepted.reply);
  for (const message of messages) {
    checkedJson('The data for another instance', message.data);
    const fault = idFault(String(message.to.id));
    if (fault || typeof message.to.id !== 'string')
      throw actionFailed(`An action addressed nobody: ${fault ?? 'an id is text'}`);
  }
  const labels = deleted ? [] : valuesOf('labels', machine, snapshot.data);
  const claims = yield* takeClaims(turn, deleted ? [] : valuesOf('unique', machine, snapshot.data));

  state.revision++;
  const {
    incarnation = state.revision.toString(36),
    createdAt = now,
    answerKey = secrets.newKey(),
  } = before ?? {};
  const hasChanged =
    data !== before?.data || snapshot.deadline !== before.deadline || snapshot.target !== before.target;
  const quietChanges = records.length > 0 ? 0 : (before?.quietChanges ?? 0) + Number(hasChanged);
  const own = {
    machine: machine.name,
    machineVersion: machine.version,
    incarnation,
    createdAt,
    updatedAt: now,
  };
  // Starting from the old instance keeps the fields that a newer release has added.
  const instance: Instance = Object.assign(
    {},
    before,
    NO_OPTIONAL_FIELDS,
    snapshot,
    own,
    { answerKey, quietChanges: quietChanges || undefined },
    facts,
  );
  const end = endOf(machine, instance, deleted);
  if (deleted) cancelTimers(state, now);
  state.instance = deleted ? null : { ...instance, data, ...(end.length > 0 && { generation: undefined }) };
  state.deletedAt = deleted ? now : null;
  state.labels = Object.fromEntries(
    instance.active ? [...labels, ...alsoActiveLabels(machine, instance)] : labels,
  );
  state.releases = [...new Set([...state.releases, ...state.claims])].filter((key) => !claims.includes(key));
  state.claims = claims;
  // Only the old version knew what to hide in the old data, and a field that a migration drops is to be gone.
  const isMigration = before !== null && before.machineVersion !== machine.version;
  const details =
    deleted || isMigration
      ? []
      : packDetails({
          machine,
          records,
          before: before?.data,
          unsealed: accepted.snapshot.data,
          data,
          instance,
          secrets,
        });
  for (const [index, { change }] of records.entries())
    state.history.push(extend(change, { incarnation, idFormat: 2 as const, trace, details: details[index] }));
  noteSuperseded(state, before, machine, now, turn.answered);
  queueMessages(turn, instance, withDeletions([...messages, ...end], descendants), trace);
  if (deleted) turn.reports.push({ kind: 'deleted', instance });
  return end.length > 0 ? { ...instance, generation: undefined } : instance;
}

/** Puts the hooks that a step has started in its trace. An internal machine's hook may poll for ever. */
function withTrace({ state, traceparent }: Turn, machine: Machine, snapshot: Snapshot): Snapshot {
  if (traceparent === undefined || machine.options.unlisted) return snapshot;
  const last = state.instance?.hookStep ?? 0;
  return withHooks(
    snapshot,
    hooksOf(snapshot).map((hook) => (hook.run > last ? { ...hook, traceparent } : hook)),
  );
}

/** Applies a step, or returns why it is refused. */
export function* tryStep(
  turn: Turn,
  machine: Machine,
  accepted: Accepted | undefined,
): WithLookups<string | undefined> {
  try {
    if (accepted) yield* applyStep(turn, machine, accepted);
    return undefined;
  } catch (error) {
    if (error instanceof Problem) return error.message;
    throw error;
  }
}

function alsoActiveLabels(machine: Machine, instance: Instance): [string, string][] {
  return activeStates(machine, instance).flatMap((state) =>
    state === instance.state ? [] : [[countedLabel('also', state), '']],
  );
}

function checkedJson(what: string, value: unknown): string {
  const fault = storageFault(what, value);
  if (fault) throw actionFailed(`${fault}.`);
  const json = JSON.stringify(value) ?? 'null';
  if (json.length * 3 <= MAX_DATA_BYTES || Buffer.byteLength(json) <= MAX_DATA_BYTES) return json;
  throw new Problem(
    413,
    'too-large',
    `${what} would be ${Buffer.byteLength(json)} bytes, over the limit of ${MAX_DATA_BYTES}.`,
  );
}

function valuesOf(
  option: 'labels' | 'unique',
  { options }: Machine,
  data: unknown,
): [kind: string, value: string][] {
  try {
    const values = Object.entries(options[option]?.(data as object) ?? {});
    return values.flatMap(([kind, value]) =>
      value == null ? [] : [[kind, String(value)] as [string, string]],
    );
  } catch (error) {
    throw actionFailed(`The machine's "${option}" function failed: ${messageOf(error)}`);
  }
}

function* takeClaims({ state }: Turn, values: readonly [string, string][]): WithLookups<string[]> {
  const keys: string[] = [];
  for (const [kind, value] of values) {
    const key = claimKey(state.address.machine, kind, value);
    keys.push(key);
    if (state.claims.includes(key)) continue;
    // Listed for release before it is taken, so that it is freed if this step is refused or fails later.
    state.releases.push(key);
    const owner = yield* claim(key, state.address, ++state.revision);
    if (owner) {
      throw new Problem(409, 'not-unique', `The ${kind} ${quote(value)} is in use by ${quote(owner.id)}.`, {
        fields: { kind, value, owner: owner.id },
      });
    }
  }
  return keys;
}

function actionFailed(detail: string): Problem {
  return new Problem(422, 'action-failed', detail);
}
