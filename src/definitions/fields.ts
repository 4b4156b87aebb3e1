import { z } from 'zod';
import type { Fault } from '../base/faults.js';
import { type eventFields, type FileState, hookFields, machineFields } from '../core/fields.js';
import { checkShape, schemaAt } from '../core/shape.js';

// The fields of a definition, as a machine file has them. They are declared in core/fields.ts.

export const machineFileSchema = machineFields.file;
export const hookSchema = hookFields.file;

export type HookFields = z.output<typeof hookSchema>;

/** A machine file, without the fields that are ignored. */
export interface MachineFile
  extends Readonly<
    Omit<
      z.output<typeof machineFileSchema>,
      '$schema' | 'version' | 'warnings' | 'changed' | 'states' | 'events'
    >
  > {
  readonly states: Readonly<Record<string, FileState>>;
  readonly events?: Readonly<Record<string, z.output<typeof eventFields.file>>>;
}

/**
 * Adds the faults of a file's shape.
 * Blanks stand in for what is missing, so that its table can be checked too.
 */
export function checkFile(value: unknown, faults: Fault[]): MachineFile | undefined {
  const valid = checkShape(machineFileSchema, value, faults) as Partial<MachineFile> | undefined;
  if (!valid) return undefined;
  const blankRow = { from: [] };
  const transitions = (valid.transitions ?? []).map((row) => ({ ...blankRow, ...row }));
  return { initial: '', states: {}, events: {}, hooks: {}, ...valid, transitions };
}

/** Whether the keys at this path are the user's own names, rather than our fields. */
export function holdsNames(path: Fault['path']): boolean {
  const schema = schemaAt(machineFileSchema, path);
  return schema instanceof z.ZodRecord || schema instanceof z.ZodAny;
}

/** Without what people vary in writing a name. */
export const bare = (field: string): string => field.toLowerCase().replace(/[\s_-]/g, '');

/** Our fields may be typed as `on_failure` or `Initial`. The user's own names only lose stray spaces. */
export function fieldName(parent: Fault['path'], key: string): string {
  const schema = schemaAt(machineFileSchema, parent);
  const fields = schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  const typed = bare(key);
  return fields.find((field) => bare(field) === typed) ?? key.trim();
}
