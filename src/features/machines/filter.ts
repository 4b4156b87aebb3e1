import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Machine } from '../../core/index.js';
import type { Catalog } from '../../definitions/catalog.js';
import { PARENT_LABEL, PROBLEM_LABEL } from '../../runtime/instance.js';
import type { MachineSource } from '../../runtime/runtime.js';
import type { InstanceQuery } from '../../store/store.js';
import type { Filter } from './schemas.js';

/** Reads one state or a list of them, and refuses a name that no version of the machine has. */
export async function statesNamed(machines: MachineSource, newest: Machine, text: string): Promise<string[]> {
  const known = new Set(newest.states.keys());
  const names = (): string[] =>
    known.has(text)
      ? [text]
      : text
          .split(',')
          .map((name) => name.trim())
          .filter(Boolean);
  const unknown = (): string | undefined => names().find((name) => !known.has(name));
  for (let version = newest.version - 1; version > 0 && unknown() !== undefined; version--) {
    for (const name of (await machines.find(newest.name, version))?.states.keys() ?? []) known.add(name);
  }
  return names().map((name) => {
    const matches = known.has(name)
      ? [name]
      : [...known].filter((state) => state.toLowerCase() === name.toLowerCase());
    if (matches.length === 1 && matches[0] !== undefined) return matches[0];
    throw new Problem(
      400,
      'invalid',
      `${quote(name)} is not a state of ${newest.name}, which has ${[...known].map(quote).join(', ')}.`,
    );
  });
}

/** A misspelt label would match nothing, in silence. Only a machine file declares its labels. */
async function requireLabel(machines: Catalog, machine: Machine, name: string): Promise<void> {
  if (name.startsWith('$')) return;
  const versions = await machines.versions(machine.name);
  if (versions.some(({ source, machine: own }) => source === 'code' && own.options.labels)) return;
  const known = new Set(versions.flatMap((version) => machines.describe(version.machine).labels ?? []));
  if (known.has(name)) return;
  throw new Problem(
    400,
    'invalid',
    `${quote(name)} is not a label of ${machine.name}, which has ${[...known].map(quote).join(', ') || 'none'}.`,
  );
}

/** Turns the filters in a request's query into the store's query. */
export async function queryFor(
  machines: Catalog,
  machine: Machine,
  filter: Filter,
): Promise<Omit<InstanceQuery, 'limit'>> {
  const labels = (filter.label ?? []).map((pair) => [
    pair.slice(0, pair.indexOf('=')).trim(),
    pair.slice(pair.indexOf('=') + 1).trim(),
  ]);
  for (const [name = ''] of labels) await requireLabel(machines, machine, name);
  if (filter.parent !== undefined) labels.push([PARENT_LABEL, filter.parent]);
  if (filter.problem) labels.push([PROBLEM_LABEL, 'true']);
  return {
    states: filter.state === undefined ? undefined : await statesNamed(machines, machine, filter.state),
    enteredBefore: filter.longerThan === undefined ? undefined : Date.now() - filter.longerThan,
    labels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
  };
}
