import { DefinitionError } from '../../../src/core/index.js';
import { placed } from '../../../src/definitions/places.js';
import { readDefinition } from '../../../src/definitions/read-definition.js';
import { warningsFor } from '../../../src/definitions/warnings.js';
import { leftOpen } from '../../../src/definitions/webhooks/variables.js';
import { type FakeHooks, testMachine } from '../../../src/testing/index.js';

const read = (yaml: string) => readDefinition(yaml, { name: (name = 'chart') => name, variables: leftOpen });

export const machineIn = (yaml: string) => read(yaml).machine;

/** One instance of a machine in YAML, and its clock. */
export async function started(yaml: string, data = {}, hooks: FakeHooks = {}) {
  const machines = testMachine(machineIn(yaml), { hooks });
  return { machines, instance: await machines.create({ id: 'one', data }) };
}

export function faultsIn(yaml: string): string[] {
  try {
    read(yaml);
    return [];
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    return error.faults.map(({ line, column, message }: any) => `${line}:${column} ${message}`);
  }
}

export function warningsIn(yaml: string): string[] {
  const { machine, file, locate } = read(yaml);
  return placed(warningsFor(machine, file), locate).map(({ code, path }) => `${code} ${path.join('.')}`);
}
