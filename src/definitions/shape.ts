import type { z } from 'zod';
import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { eventSchema, hookSchema, machineFileSchema, stateSchema, transitionSchema } from './fields.js';
import { suggestion } from './suggest.js';

type Path = Fault['path'];
type Fields = Record<string, unknown>;

export type HookFields = z.output<typeof hookSchema>;

/** A machine file, as far as its shape is right. */
export interface MachineFile {
  readonly name?: string;
  readonly description?: string;
  readonly initial: string;
  readonly labels?: string | readonly string[];
  readonly states: Readonly<Record<string, z.output<typeof stateSchema>>>;
  readonly events?: Readonly<Record<string, z.output<typeof eventSchema>>>;
  readonly transitions: readonly z.output<typeof transitionSchema>[];
  readonly hooks?: Readonly<Record<string, HookFields>>;
}

const headSchema = machineFileSchema.pick({ name: true, description: true, initial: true, labels: true });

/** Keeps every part that is right and reports the others, so that the table can be checked in the same go. */
export function salvage(value: unknown, faults: Fault[]): MachineFile | undefined {
  if (!isObject(value)) {
    faults.push({ path: [], message: 'A machine is an object with "initial", "states" and "transitions"' });
    return undefined;
  }
  const each = <Schema extends z.ZodObject>(
    field: string,
    schema: Schema,
  ): Record<string, z.output<Schema>> =>
    Object.fromEntries(
      Object.entries(objectAt(value[field], [field], faults)).map(([name, part]) => [
        name,
        fieldsOf(schema, part, [field, name], faults) as z.output<Schema>,
      ]),
    );
  const head = fieldsOf(headSchema, value, [], faults, Object.keys(machineFileSchema.shape));
  if (value.states == null) faults.push({ path: ['states'], message: 'is missing: give each state by name' });
  const rows = Array.isArray(value.transitions) ? value.transitions : [];
  if (rows !== value.transitions)
    faults.push({ path: ['transitions'], message: 'must be a list of rows with "from", "event" and "to"' });
  return {
    initial: '',
    ...head,
    states: each('states', stateSchema),
    events: each('events', eventSchema),
    hooks: each('hooks', hookSchema),
    transitions: rows.map((row, index) => ({
      from: [],
      event: [],
      to: [],
      ...fieldsOf(transitionSchema, row, ['transitions', index], faults),
    })),
  };
}

function fieldsOf<Schema extends z.ZodObject>(
  { shape }: Schema,
  value: unknown,
  path: Path,
  faults: Fault[],
  known: readonly string[] = Object.keys(shape),
): Partial<z.output<Schema>> {
  const given = objectAt(value, path, faults);
  if (value != null && given !== value) return {};
  for (const key of Object.keys(given)) if (!known.includes(key)) faults.push(unknownField(path, key, known));
  const fields: Fields = {};
  for (const [field, schema] of Object.entries<z.ZodType>(shape)) {
    const { data, error } = schema.safeParse(given[field]);
    if (data !== undefined) fields[field] = data;
    for (const issue of error?.issues ?? []) {
      const place = [...path, field, ...(issue.path as Path)];
      if (issue.code !== 'unrecognized_keys') faults.push({ path: place, message: issue.message });
      else for (const key of issue.keys) faults.push(unknownField(place, key, innerFields(schema)));
    }
  }
  return fields as Partial<z.output<Schema>>;
}

function innerFields(schema: z.ZodType): string[] {
  return Object.keys((schema as z.ZodOptional<z.ZodObject>).unwrap().shape);
}

function unknownField(path: Path, key: string, known: readonly string[]): Fault {
  const choices = known.filter((field) => !['$schema', 'version', 'warnings', 'changed'].includes(field));
  const hint = suggestion(key, choices) || `; there are ${choices.join(', ')}`;
  return { path: [...path, key], message: `${quote(key)} is not a field here${hint}` };
}

/** Nothing at all, as in `failed:`, counts as empty. */
function objectAt(value: unknown, path: Path, faults: Fault[]): Fields {
  if (isObject(value)) return value;
  if (value != null)
    faults.push({
      path,
      message: `must be an object, not ${Array.isArray(value) ? 'a list' : 'a single value'}`,
    });
  return {};
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
