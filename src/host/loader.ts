import Module from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { messageOf } from '../base/errors.js';
import { HTTP_FUNCTION } from '../base/http-function.js';
import type { Logger } from '../base/log.js';
import {
  type FunctionApp,
  functionApp,
  type Registration,
  registrationOf,
  type Surroundings,
} from './function-app.js';
import {
  type FunctionMetadata,
  type Handler,
  logSdkMessage,
  type ProgrammingModel,
  type SdkLogLevel,
} from './worker-protocol.js';

export interface LoadOptions extends Surroundings {
  /** The path of the app's entry point. By default, Statehouse's own. */
  entry?: string;
}

export interface LoadedApp extends FunctionApp {
  /** Runs the app's `appTerminate` hooks. */
  terminate(): Promise<void>;
}

type AppHook = (context: { hookData: object }) => unknown;

export const DEFAULT_ENTRY = fileURLToPath(new URL('../../functions/index.js', import.meta.url));

// The SDK looks for its host once, and a module runs once, so what they register belongs to the process.
const registrations = new Map<string, Registration>();
const hooks = { appStart: [] as AppHook[], appTerminate: [] as AppHook[] };
let model: ProgrammingModel | undefined;
let intercepting = false;

/** Loads a function app in place of Microsoft's worker. A process holds one app. */
export async function loadApp(options: LoadOptions): Promise<LoadedApp> {
  const { entry = DEFAULT_ENTRY, log } = options;
  supplyCoreModule(log);
  await import(pathToFileURL(entry).href).catch((error: unknown) => {
    const frames = error instanceof Error ? (error.stack?.split('\n') ?? []) : [];
    const line = /:(\d+):\d+\)?$/.exec(frames.find((frame) => frame.includes(entry)) ?? '')?.[1];
    throw new Error(`Cannot load ${entry}${line ? `:${line}` : ''}: ${messageOf(error)}`);
  });
  if (!model) throw new Error(`${entry} registers no functions. An app calls registerStatehouse.`);

  const hookData = {};
  for (const hook of hooks.appStart) await hook({ hookData });

  return {
    ...functionApp(model, [...registrations.values()], options),
    async terminate() {
      for (const hook of hooks.appTerminate) await hook({ hookData });
    },
  };
}

/** `@azure/functions-core` is not a package. Microsoft's worker supplies it in this same way. */
function supplyCoreModule(log: Logger): void {
  if (intercepting) return;
  intercepting = true;
  const core = {
    registerFunction,
    setProgrammingModel(programmingModel: ProgrammingModel): void {
      model = programmingModel;
    },
    registerHook(name: string, hook: AppHook): { dispose(): void } {
      if (name !== 'appStart' && name !== 'appTerminate')
        throw new Error(`The embedded host does not support the "${name}" hook.`);
      hooks[name].push(hook);
      return {
        dispose(): void {
          hooks[name] = hooks[name].filter((each) => each !== hook);
        },
      };
    },
    log(level: SdkLogLevel, _category: string, message: string): void {
      logSdkMessage(log, level, message);
    },
  };
  Module.prototype.require = new Proxy(Module.prototype.require, {
    apply: (require, module, [id]) =>
      id === '@azure/functions-core' ? core : Reflect.apply(require, module, [id]),
  });
}

function registerFunction(metadata: FunctionMetadata, handler: Handler): void {
  const { name } = metadata;
  if (registrations.has(name.toLowerCase())) {
    const advice =
      name === HTTP_FUNCTION
        ? 'Call registerStatehouse once, in a file that is given to --app and not to --machines.'
        : 'Give your schedule or function another name.';
    throw new Error(`Two functions are named "${name}". ${advice}`);
  }
  registrations.set(name.toLowerCase(), registrationOf(metadata, handler));
}
