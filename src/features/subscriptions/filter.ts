import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Machine } from '../../core/index.js';
import type { Catalog } from '../../definitions/catalog.js';
import { noSuchMachine } from '../../runtime/verdict.js';
import { statesNamed } from '../machines/filter.js';
import type { ChangeFilter } from './changes.js';

/** Refuses a misspelt machine or state, which would otherwise match nothing for ever. */
export async function checkedFilter(catalog: Catalog, filter: ChangeFilter): Promise<ChangeFilter> {
  const named = await Promise.all(
    (filter.machines ?? []).map(async (name) => {
      const machine = await catalog.find(name);
      if (!machine) throw noSuchMachine(name);
      return machine;
    }),
  );
  const machines = named.length > 0 ? filter.machines : undefined;
  if (!filter.states?.length) return { ...filter, machines, states: undefined };
  const candidates = machines
    ? named
    : (await catalog.list()).filter(({ name }) => filter.within?.includes(name) ?? true);
  const states = await Promise.all(filter.states.map((text) => statesAmong(catalog, candidates, text)));
  return { ...filter, machines, states: [...new Set(states.flat())] };
}

/** `text` is one state, or several separated by commas. */
async function statesAmong(catalog: Catalog, machines: readonly Machine[], text: string): Promise<string[]> {
  const [only] = machines;
  if (only && machines.length === 1) return statesNamed(catalog, only, text);
  if (machines.some(({ states }) => states.has(text))) return [text];
  const found: string[] = [];
  for (const name of text.split(',').filter((part) => part.trim() !== '')) {
    const spellings = await Promise.all(machines.map((machine) => spellingsIn(catalog, machine, name)));
    if (spellings.flat().length === 0)
      throw new Problem(400, 'invalid', `None of the machines has the state ${quote(name.trim())}.`);
    found.push(...spellings.flat());
  }
  return found;
}

function spellingsIn(catalog: Catalog, machine: Machine, name: string): Promise<string[]> {
  return statesNamed(catalog, machine, name).catch((error: unknown) => {
    if (error instanceof Problem && error.code === 'invalid') return [];
    throw error;
  });
}
