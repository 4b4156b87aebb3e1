import { messageOf } from '../../base/errors.js';
import { extend } from '../../base/extend.js';
import { storageFault } from '../../base/json.js';
import { MAX_DATA_BYTES } from '../../base/limits.js';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Accepted, Machine } from '../../core/index.js';
import { idFault } from '../address.js';
import { claimKey } from '../claims.js';
import type { Instance } from '../instance.js';
import { noteSuperseded } from './calls.js';
import { cancelTimers } from './due-work.js';
import { claim, type WithLookups } from './lookups.js';
import { queueMessages } from './messages.js';
import type { Turn } from './turn.js';

export interface StepOptions {
  /** The HTTP request that led to it, for logs. */
  readonly trace?: string;
  readonly facts?: Pick<Instance, 'parentIncarnation' | 'reusesId' | 'answerKey'>;
}

/**
 * Makes an accepted step the entity's state, and puts its effects in the outbox.
 * Throws a `Problem` if the step breaks a limit or shares a unique value, and then the instance is unchanged.
 */
export function* applyStep(
  turn: Turn,
  machine: Machine,
  accepted: Accepted,
  { trace, facts }: StepOptions = {},
): WithLookups<Instance> {
  const { state, now, secrets } = turn;
  const { effects } = accepted;
  const before = state.instance;
  const deleted = effects.some(({ kind }) => kind === 'delete');
  const messages = effects.filter((effect) => effect.kind === 'send' || effect.kind === 'spawn');
  const changes = effects.flatMap((effect) => (effect.kind === 'record' ? effect.change : []));

  // An action or a migration may have put plain text in a secret field.
  const sealed = secrets.sealFields(accepted.snapshot.data, machine.options.secrets);
  const snapshot = extend(accepted.snapshot, { data: sealed, problems: accepted.snapshot.problems });
  const data = checkedJson("The instance's data", snapshot.data);
  if (snapshot.hook) checkedJson("The hook's input and memo", snapshot.hook);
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
  const quietChanges = changes.length > 0 ? 0 : (before?.quietChanges ?? 0) + Number(hasChanged);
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
    snapshot,
    own,
    { answerKey, quietChanges: quietChanges || undefined },
    facts,
  );
  if (deleted) cancelTimers(state, now);
  state.instance = deleted ? null : { ...instance, data };
  state.deletedAt = deleted ? now : null;
  state.labels = Object.fromEntries(labels);
  state.releases = [...new Set([...state.releases, ...state.claims])].filter((key) => !claims.includes(key));
  state.claims = claims;
  for (const change of changes)
    state.history.push(extend(change, { incarnation, idFormat: 2 as const, trace }));
  noteSuperseded(state, before, machine, now, turn.answered);
  queueMessages(turn, instance, messages, trace);
  if (deleted) turn.reports.push({ kind: 'deleted', instance });
  return instance;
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
