import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { typesIn } from './accepts.js';
import { type OpenTree, statesIn } from './build-tree.js';
import { dataSchemaOf, schemaFault } from './data-schema.js';
import type { EventDefinition, MachineDefinition } from './definition.js';
import { MAX_HOOK_TIMEOUT_MS, MAX_STATES } from './limits.js';
import { raiseFaults, stateFaults } from './state-faults.js';
import { listOf } from './statements.js';
import { isFinal } from './tree.js';
import {
  declares,
  durationFaults,
  hookNameFaults,
  machineNameFault,
  missingDataFaults,
  nameFaults,
} from './value-faults.js';

type Path = Fault['path'];

/** A secret of 20 characters, once it is sealed. */
const SEALED_SAMPLE = `sealed:v1:0123abcd:${'Aa0-Bb1_'.repeat(8)}`;

/** Everything, beyond the table's own faults, that stops a definition from being built. */
export function* definitionFaults(definition: MachineDefinition, tree: OpenTree): Generator<Fault> {
  const { name, version = 1, initial } = definition;
  const { root, nodes } = tree;
  const badName = machineNameFault(name);
  if (badName) yield { path: ['name'], message: badName };
  if (!Number.isInteger(version) || version < 1)
    yield { path: ['version'], message: 'must be a whole number from 1' };
  if (nodes.size > MAX_STATES) {
    yield { path: ['states'], message: `${nodes.size} states are more than the limit of ${MAX_STATES}` };
  }
  const first = nodes.get(initial);
  if (!first) yield { path: ['initial'], message: `${quote(initial)} is not a state` };
  else if (isFinal(first)) {
    yield { path: ['initial'], message: `${quote(initial)} is terminal, so an instance cannot start there` };
  }
  const handled = new Set([root, ...nodes.values()].flatMap(({ rows }) => [...rows.keys()]));
  for (const command of Object.keys(definition.commands ?? {})) handled.add(command);
  const context = { definition, nodes, handled };
  for (const state of statesIn(definition)) yield* stateFaults(context, state);
  for (const [index, transition] of definition.transitions.entries())
    yield* raiseFaults(context, ['transitions', index], transition);
  const badData = schemaFault(definition.data);
  if (badData) yield { path: ['data'], message: badData };
  yield* secretFaults([], { data: dataSchemaOf(definition.data), secrets: definition.secrets });
  yield* eventFaults(definition);
  yield* hookFaults(definition, handled);
  yield* deletionFaults(definition, [...nodes.values()].some(isFinal));
}

function* deletionFaults(
  { retention, deleteCommand, commands = {} }: MachineDefinition,
  canEnd: boolean,
): Generator<Fault> {
  yield* durationFaults(['retention'], retention);
  if (retention !== undefined && !canEnd)
    yield { path: ['retention'], message: 'would never apply, since no state at the top level is terminal' };
  if (deleteCommand !== undefined && !Object.hasOwn(commands, deleteCommand))
    yield { path: ['deleteCommand'], message: `${quote(deleteCommand)} is not a command` };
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
  for (const [name, event] of Object.entries(events ?? {})) {
    yield* secretFaults(['events', name], event);
    if (event.data && typesIn(event.accepts))
      yield {
        path: ['events', name, 'accepts'],
        message: 'the schema under "data" gives the types, so list only the names',
      };
  }
  for (const command of Object.keys(commands ?? {})) {
    const path = ['commands', command];
    yield* nameFaults(path, command);
    if (events && !declares(events, command))
      yield { path, message: `${quote(command)} is not among the events` };
  }
}

function* hookFaults(definition: MachineDefinition, handled: ReadonlySet<string>): Generator<Fault> {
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
    if (!handled.has(onFailure)) {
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
