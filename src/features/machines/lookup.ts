import { z } from 'zod';
import { Problem } from '../../base/problem.js';
import { quote } from '../../base/text.js';
import type { Machine } from '../../core/index.js';
import type { ApiContext } from '../../kit/http/context.js';
import { idFault } from '../../runtime/address.js';
import { PARENT_LABEL } from '../../runtime/instance.js';
import type { MachineSource } from '../../runtime/runtime.js';
import { noSuchMachine } from '../../runtime/verdict.js';
import type { InstanceQuery } from '../../store/store.js';
import type { Filter } from './schemas.js';

/** The machine that the route's `:machine` names. */
export async function machineIn(c: ApiContext, machines: MachineSource, version?: number): Promise<Machine> {
  const name = c.req.param('machine') ?? '';
  const machine = await machines.find(name, version);
  if (!machine) throw noSuchMachine(name, version);
  return machine;
}

/** The route's `:id`. */
export function idIn(c: ApiContext): string {
  const id = c.req.param('id') ?? '';
  const fault = idFault(id);
  if (fault) throw new Problem(400, 'invalid', `${fault}.`);
  return id;
}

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

export async function queryFor(
  machines: MachineSource,
  machine: Machine,
  filter: Filter,
): Promise<Omit<InstanceQuery, 'limit'>> {
  const labels = (filter.label ?? []).map((pair) => [
    pair.slice(0, pair.indexOf('=')).trim(),
    pair.slice(pair.indexOf('=') + 1).trim(),
  ]);
  if (filter.parent !== undefined) labels.push([PARENT_LABEL, filter.parent]);
  return {
    states: filter.state === undefined ? undefined : await statesNamed(machines, machine, filter.state),
    enteredBefore: filter.longerThan === undefined ? undefined : Date.now() - filter.longerThan,
    labels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
  };
}

type Position = NonNullable<InstanceQuery['after']>;
const positionSchema = z.tuple([z.number().int().min(0), z.string()]);

export function encodeCursor({ createdAt, id }: Position): string {
  return Buffer.from(JSON.stringify([createdAt, id])).toString('base64url');
}

export function decodeCursor(cursor: string): Position {
  try {
    const [createdAt, id] = positionSchema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
    return { createdAt, id };
  } catch {
    throw new Problem(400, 'invalid', 'The cursor is not one that a list gave.');
  }
}
