import type { Machine } from '../core/index.js';
import { openMachineFile, readMachineFile } from '../definitions/machine-file.js';
import { leftOpen } from '../definitions/webhooks/variables.js';

export { RefusedError } from './refused-error.js';
export type { TestInstance } from './test-instance.js';
export { type FakeHooks, type MachineTest, type TestOptions, testMachine } from './test-machine.js';
export type { HookCall, SentMessage } from './test-service.js';
export type { Examples, MachineExamples } from './verify/examples.js';
export type { Finding, FindingStep } from './verify/search.js';
export { type Verification, type VerifyOptions, verify } from './verify/verify.js';

/** The machine in a JSON or YAML file, for `testMachine`. Its variables need not be set. */
export async function loadMachine(file: string): Promise<Machine> {
  return (await readMachineFile(file, { variables: leftOpen })).machine;
}

/** Every machine in these files, of any kind. A module is run. */
export async function loadMachines(...files: string[]): Promise<Machine[]> {
  return (await Promise.all(files.map((file) => openMachineFile(file)))).flat().map(({ machine }) => machine);
}
