import { z } from 'zod';
import { ApiError } from '../../../../client/index.js';
import { CliError, EXIT } from '../../../../kit/cli/index.js';
import { PROPERTY_OPTIONS } from './hadoop-spelling.js';

const FLAGS_BY_FIELD = new Map([
  ['memory', 'memory'],
  ['vCores', 'cores'],
  ['environment', 'env'],
  ['files', 'file'],
  ['local-resources', 'file'],
  ['application-name', 'name'],
  ['taskAttempts', 'attempts'],
  ['taskTimeout', 'task-timeout'],
  ['mapFailuresPercent', 'map-failures'],
  ['reduceFailuresPercent', 'reduce-failures'],
  ...['name', 'input', 'output', 'mapper', 'combiner', 'reducer', 'maps', 'reduces', 'parallelism'].map(
    (field) => [field, field] as const,
  ),
]);

const faultsSchema = z.array(z.object({ path: z.array(z.unknown()), message: z.string() }));

function flagAt(path: readonly unknown[]): string {
  if (path[0] === 'properties') {
    const option = Object.entries(PROPERTY_OPTIONS).find(([, name]) => name === path[1])?.[0];
    return option ? `-${option}` : `-D ${path[1]}`;
  }
  const flag = path.map((field) => FLAGS_BY_FIELD.get(String(field))).find(Boolean);
  return flag ? `--${flag}` : String(path.at(-1));
}

/** Throws the service's complaints about a submission again, in terms of the flags that were typed. */
export function nameFlags(error: unknown): never {
  const faults = error instanceof ApiError ? faultsSchema.safeParse(error.problem.faults).data : undefined;
  if (!faults) throw error;
  const lines = faults.map(({ path, message }) => `${flagAt(path)}: ${message}`);
  throw new CliError(lines.join('\n'), EXIT.invalid);
}
