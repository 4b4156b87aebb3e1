import { DURATION_HINT, type Duration, formatDuration, parseDuration } from '../base/duration.js';
import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { schemaFault } from './data-schema.js';
import type { EventDefinition, MachineDefinition, StateDefinition } from './definition.js';
import { MAX_HOOK_TIMEOUT_MS, MAX_NAME_LENGTH, MAX_STATES } from './limits.js';
import { listOf, type Table } from './table.js';

type Path = Fault['path'];

const MACHINE_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$/;
/** A secret of 20 characters, once it is sealed. */
const SEALED_SAMPLE = `sealed:v1:0123abcd:${'Aa0-Bb1_'.repeat(8)}`;

export function machineNameFault(name: string): string | undefined {
  if (MACHINE_NAME.test(name)) return undefined;
  return `${quote(name)} is not a machine name: use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit`;
}

/** Everything, beyond the table's own faults, that stops a definition from being built. */
export function* definitionFaults(definition: MachineDefinition, table: Table): Generator<Fault> {
  const { name, version = 1, initial } = definition;
  const badName = machineNameFault(name);
  if (badName) yield { path: ['name'], message: badName };
  if (!Number.isInteger(version) || version < 1)
    yield { path: ['version'], message: 'must be a whole number from 1' };
  if (table.size > MAX_STATES) {
    yield { path: ['states'], message: `${table.size} states are more than the limit of ${MAX_STATES}` };
  }
  if (!table.has(initial)) yield { path: ['initial'], message: `${quote(initial)} is not a state` };
  else if (definition.states[initial]?.terminal) {
    yield { path: ['initial'], message: `${quote(initial)} is terminal, so an instance cannot start there` };
  }
  for (const [stateName, state] of Object.entries(definition.states)) {
    yield* stateFaults(definition, table, stateName, state);
  }
  const badData = schemaFault(definition.data);
  if (badData) yield { path: ['data'], message: badData };
  yield* secretFaults([], definition);
  yield* eventFaults(definition);
  yield* hookFaults(definition, table);
}

function* stateFaults(
  definition: MachineDefinition,
  table: Table,
  name: string,
  state: StateDefinition,
): Generator<Fault> {
  const path = ['states', name];
  yield* nameFaults(path, name);
  yield* hookNameFaults(definition, [...path, 'hook'], state.hook);
  if (state.target !== undefined) {
    const problem = !table.has(state.target)
      ? 'is not a state'
      : !definition.states[state.target]?.stable && 'is not stable';
    if (problem) yield { path: [...path, 'target'], message: `${quote(state.target)} ${problem}` };
  }

  const raised: [Path, string][] = [];
  if (typeof state.react === 'string') raised.push([[...path, 'react'], state.react]);
  if (state.timeout) {
    yield* durationFaults([...path, 'timeout', 'after'], state.timeout.after);
    raised.push([[...path, 'timeout', 'event'], state.timeout.event]);
  }
  for (const [place, event] of raised) {
    const row = table.get(name)?.get(event);
    if (!row && !declares(definition.commands, event)) {
      yield { path: place, message: `${quote(name)} has no transition for ${quote(event)}` };
    } else if (row && row.to.length > 1 && !row.action) {
      yield { path: place, message: `${quote(event)} has several targets, and nobody to pick one here` };
    }
    yield* missingDataFaults(definition, place, event);
  }
}

function* eventFaults(definition: MachineDefinition): Generator<Fault> {
  const { events, commands } = definition;
  for (const [index, transition] of definition.transitions.entries()) {
    const path = ['transitions', index, 'event'];
    for (const event of listOf(transition.event)) {
      yield* nameFaults(path, event);
      if (events && !declares(events, event))
        yield { path, message: `${quote(event)} is not among the events` };
      if (declares(commands, event)) yield { path, message: `${quote(event)} is also a command` };
    }
    yield* hookNameFaults(definition, ['transitions', index, 'hook'], transition.hook);
  }
  for (const [name, event] of Object.entries(events ?? {})) yield* secretFaults(['events', name], event);
  for (const command of Object.keys(commands ?? {})) {
    const path = ['commands', command];
    yield* nameFaults(path, command);
    if (events && !declares(events, command))
      yield { path, message: `${quote(command)} is not among the events` };
  }
}

function* hookFaults(definition: MachineDefinition, table: Table): Generator<Fault> {
  for (const [name, hook] of Object.entries(definition.hooks ?? {})) {
    const path = ['hooks', name];
    yield* nameFaults(path, name);
    if (typeof hook === 'function') continue;
    const { retry = {}, timeout, onFailure } = hook;
    yield* durationFaults([...path, 'retry', 'delay'], retry.delay);
    yield* durationFaults([...path, 'retry', 'maxDelay'], retry.maxDelay);
    yield* durationFaults([...path, 'timeout'], timeout, MAX_HOOK_TIMEOUT_MS);
    if (retry.attempts !== undefined && !(retry.attempts >= 1)) {
      yield { path: [...path, 'retry', 'attempts'], message: 'must be at least 1' };
    }
    if (onFailure === undefined) continue;
    if (
      !declares(definition.commands, onFailure) &&
      ![...table.values()].some((rows) => rows.has(onFailure))
    ) {
      yield { path: [...path, 'onFailure'], message: `no transition or command handles ${quote(onFailure)}` };
    }
    yield* missingDataFaults(definition, [...path, 'onFailure'], onFailure);
  }
}

/**
 * Data is checked twice: as it was sent, and in the step with its secrets sealed.
 * The schema must accept both.
 */
function* secretFaults(path: Path, { data, secrets = [] }: EventDefinition): Generator<Fault> {
  for (const field of secrets) {
    if (!data?.safeParse({ [field]: SEALED_SAMPLE }).error?.issues.some(({ path }) => path[0] === field))
      continue;
    const message = `the schema also sees ${quote(field)} encrypted, so it must take any text there, as z.string() does`;
    yield { path: [...path, 'secrets'], message };
  }
}

function* missingDataFaults({ events }: MachineDefinition, path: Path, event: string): Generator<Fault> {
  if (declares(events, event) && events?.[event]?.data?.safeParse({}).success === false) {
    yield { path, message: `${quote(event)} is sent without data here, but its schema requires some` };
  }
}

function* nameFaults(path: Path, name: string): Generator<Fault> {
  if (name === '' || name !== name.trim())
    yield { path, message: `${quote(name)} is empty or has stray spaces` };
  else if (name.length > MAX_NAME_LENGTH)
    yield { path, message: `is longer than ${MAX_NAME_LENGTH} characters` };
  else if (/[\p{Cc}\p{Cs}]/u.test(name)) yield { path, message: `${quote(name)} holds a control character` };
}

function* hookNameFaults(
  definition: MachineDefinition,
  path: Path,
  hook: string | undefined,
): Generator<Fault> {
  if (hook !== undefined && !declares(definition.hooks, hook))
    yield { path, message: `${quote(hook)} is not a hook` };
}

function* durationFaults(path: Path, duration: Duration | undefined, longest = Infinity): Generator<Fault> {
  if (duration === undefined) return;
  const ms = parseDuration(duration);
  if (ms === undefined) yield { path, message: `${quote(String(duration))} is not ${DURATION_HINT}` };
  else if (ms === 0) yield { path, message: 'must be longer than zero' };
  else if (ms > longest) yield { path, message: `must be at most ${formatDuration(longest)}` };
}

function declares(byName: object | undefined, name: string): boolean {
  return byName !== undefined && Object.hasOwn(byName, name);
}
