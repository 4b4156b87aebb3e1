import Module from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { AppOptions } from '../../functions/register.js';
import {
  type FunctionApp,
  functionApp,
  type Registration,
  registrationOf,
} from '../../src/host/function-app.js';
import type { FunctionMetadata, Handler, ProgrammingModel } from '../../src/host/worker-protocol.js';

/** The compiled app under test. `mutants.ts` points this at a patched copy. */
export const BUILD = process.env.SIMULATION_BUILD ?? fileURLToPath(new URL('../../dist', import.meta.url));

let model: ProgrammingModel;
let registered: Registration[] = [];

// The embedded host's loader holds one app per process. A run needs several, and fresh ones.
const core = {
  registerFunction: (metadata: FunctionMetadata, handler: Handler) =>
    registered.push(registrationOf(metadata, handler)),
  setProgrammingModel(given: ProgrammingModel) {
    model = given;
  },
  log() {},
};
Module.prototype.require = new Proxy(Module.prototype.require, {
  apply: (require, module, [id]) => (id === '@azure/functions-core' ? core : require.call(module, id)),
});

const load = (path: string) => import(pathToFileURL(join(BUILD, path)).href);

// The app loads this at the first definition. The virtual clock would not wait for the disk.
await load('src/definitions/read-definition.js');

const { registerStatehouse } = await load('functions/register.js');
// The app recognises its own classes only, so these have to come from the build too.
export const fsm: typeof import('../../src/core/index.js') = await load('src/core/index.js');
export const { OutboundError }: typeof import('../../src/net/errors.js') = await load('src/net/errors.js');
export const { StoreUnavailableError }: typeof import('../../src/store/store.js') =
  await load('src/store/store.js');

/** A new copy of the function app, which shares no state with any other. */
export function startApp(options: AppOptions, clientBinding: string): FunctionApp {
  registered = [];
  registerStatehouse(options);
  const log = { debug() {}, info() {}, warn() {}, error() {} };
  return functionApp(model, registered, { durableClient: () => clientBinding, log });
}
