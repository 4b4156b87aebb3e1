import { basename, resolve } from 'node:path';
import { messageOf } from '../base/errors.js';
import { type Fault, formatFault } from '../base/faults.js';
import { MAX_BODY_BYTES } from '../base/limits.js';
import { FileError, readTextFile } from '../base/text-file.js';
import type { Machine } from '../core/index.js';
import type { MachineFile } from './fields.js';
import { importMachines, isModule } from './machine-module.js';
import { locateInModule } from './module-places.js';
import { type Locate, type Place, placed } from './places.js';
import { type Reading, type ReadOptions, readDefinition } from './read-definition.js';
import { leftOpen } from './webhooks/variables.js';

/** A file holds a machine that is not valid. Its message has a line for each fault. */
export class MachineFileError extends FileError {
  constructor(
    readonly file: string,
    readonly faults: readonly (Fault & Place)[],
  ) {
    super([`${file} is not valid:`, ...faults.map((fault) => formatInFile(file, 'error', fault))].join('\n'));
  }
}

/** The `file:line:column:` form of compilers, which editors can jump to. */
export function formatInFile(file: string, severity: string, fault: Fault & Place): string {
  return `${file}:${fault.line}:${fault.column}: ${severity}: ${formatFault(fault)}`;
}

type FileOptions = Omit<ReadOptions, 'name'> & { readonly name?: string; readonly encoding?: string };

/**
 * A JSON or YAML file.
 * Its machine is named by the option, the file's `name`, or else the file's own name.
 */
export async function readMachineFile(file: string, options: FileOptions): Promise<Reading> {
  const text = await readTextFile(file, { encoding: options.encoding, maxBytes: MAX_BODY_BYTES });
  const ownName = file === '-' ? 'unnamed' : basename(file).replace(/\.(json[c5]?|ya?ml)(\.txt)?$/i, '');
  try {
    return readDefinition(text, { ...options, name: (inText) => options.name ?? inText ?? ownName });
  } catch (error) {
    throw isDefinitionError(error) ? new MachineFileError(file, error.faults as (Fault & Place)[]) : error;
  }
}

export interface LocatedMachine {
  readonly machine: Machine;
  readonly locate: Locate;
  /** Undefined for a machine in code. */
  readonly file?: MachineFile;
}

/**
 * The machines of a file of any kind.
 * A module is run. Webhooks are not connected, so their variables may be unset.
 */
export async function openMachineFile(file: string, encoding?: string): Promise<LocatedMachine[]> {
  if (!isModule(file)) return [await readMachineFile(file, { variables: leftOpen, encoding })];
  if (encoding !== undefined && !/^utf-?8$/i.test(encoding))
    throw new FileError(`Cannot load ${file}: Node reads code only as UTF-8, so --encoding does not apply.`);
  const text = await readTextFile(file);
  try {
    const machines = await importMachines(resolve(file));
    return machines.map((machine) => ({ machine, locate: locateInModule(text, machine) }));
  } catch (error) {
    if (!isDefinitionError(error)) throw new FileError(`Cannot load ${file}: ${messageOf(error)}`);
    const name = /^The machine "(.*?)"/.exec(error.message)?.[1];
    throw new MachineFileError(file, placed(error.faults, locateInModule(text, { name })));
  }
}

/** Tests the name and not the class, since a user's module may import its own copy of this package. */
export function isDefinitionError(error: unknown): error is Error & { faults: readonly Fault[] } {
  return error instanceof Error && error.name === 'DefinitionError';
}
