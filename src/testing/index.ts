import type { Machine } from '../core/index.js';
import { readMachineFile } from '../definitions/machine-file.js';
import { leftOpen } from '../definitions/webhooks/variables.js';

export { RefusedError } from './refused-error.js';
export type { TestInstance } from './test-instance.js';
export { type FakeHooks, type MachineTest, type TestOptions, testMachine } from './test-machine.js';
export type { HookCall, SentMessage } from './test-service.js';

/** The machine in a JSON or YAML file, for `testMachine`. Its variables need not be set. */
export async function loadMachine(file: string): Promise<Machine> {
  return (await readMachineFile(file, { variables: leftOpen })).machine;
}
