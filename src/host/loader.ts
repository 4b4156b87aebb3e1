import { randomUUID } from 'node:crypto';
import Module from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { messageOf } from '../base/errors.js';
import { HTTP_FUNCTION } from '../base/http-function.js';
import type { Logger } from '../base/log.js';
import { type DirectCall, directCall } from './direct-call.js';
import {
  type Binding,
  type FunctionMetadata,
  type Handler,
  type InvocationModel,
  logSdkMessage,
  type ProgrammingModel,
  type SdkLogLevel,
  type TypedData,
} from './worker-protocol.js';

const TRIGGERS = [
  'httpTrigger',
  'timerTrigger',
  'entityTrigger',
  'orchestrationTrigger',
  'activityTrigger',
] as const;

export type TriggerType = (typeof TRIGGERS)[number];

export interface AppFunction {
  name: string;
  trigger: Binding & { type: TriggerType };
}

export interface FunctionApp {
  functions: readonly AppFunction[];
  /** Runs a function through the real SDK, and rejects with what it throws. Names ignore case. */
  invoke(name: string, trigger: TypedData): Promise<TypedData | undefined>;
  /** As `invoke`, but the input and the result pass as they are, without the worker protocol's encoding. */
  call(name: string, input: unknown): Promise<unknown>;
  /** Runs the app's `appTerminate` hooks. */
  terminate(): Promise<void>;
}

export interface LoadOptions {
  /** The path of the app's entry point. By default, Statehouse's own. */
  entry?: string;
  /** The JSON text that a `durableClient` input receives. `invoke` asks for it each time, `call` once. */
  durableClient(): string;
  log: Logger;
}

interface Registration extends AppFunction {
  metadata: FunctionMetadata;
  handler: Handler;
  triggerName: string;
  clientNames: string[];
}

type AppHook = (context: { hookData: object }) => unknown;

export const DEFAULT_ENTRY = fileURLToPath(new URL('../../functions/index.js', import.meta.url));

// The SDK looks for its host once, and a module runs once, so what they register belongs to the process.
const registrations = new Map<string, Registration>();
const hooks = { appStart: [] as AppHook[], appTerminate: [] as AppHook[] };
let model: ProgrammingModel | undefined;
let intercepting = false;

/** Loads a function app in place of Microsoft's worker. A process holds one app. */
export async function loadApp(options: LoadOptions): Promise<FunctionApp> {
  const { entry = DEFAULT_ENTRY, durableClient, log } = options;
  supplyCoreModule(log);
  await import(pathToFileURL(entry).href).catch((error: unknown) => {
    const frames = error instanceof Error ? (error.stack?.split('\n') ?? []) : [];
    const line = /:(\d+):\d+\)?$/.exec(frames.find((frame) => frame.includes(entry)) ?? '')?.[1];
    throw new Error(`Cannot load ${entry}${line ? `:${line}` : ''}: ${messageOf(error)}`);
  });
  const loadedModel = model;
  if (!loadedModel) throw new Error(`${entry} registers no functions. An app calls registerStatehouse.`);

  // The SDK's one system message per invocation is a warning about logging late, which is harmless here.
  const userLog = (level: SdkLogLevel, category: string, message: string): void => {
    if (category === 'user') logSdkMessage(log, level, message);
  };

  const prepare = (registration: Registration, trigger?: TypedData): InvocationModel => {
    const inputData = trigger ? [{ name: registration.triggerName, data: trigger }] : [];
    for (const name of registration.clientNames) inputData.push({ name, data: { json: durableClient() } });
    return loadedModel.getInvocationModel({
      invocationId: randomUUID(),
      metadata: registration.metadata,
      request: { inputData },
      log: userLog,
    });
  };
  const directCalls = new Map<string, DirectCall>();
  const hookData = {};
  for (const hook of hooks.appStart) await hook({ hookData });

  return {
    functions: [...registrations.values()],
    async invoke(name, trigger) {
      const registration = registrationOf(name);
      const invocation = prepare(registration, trigger);
      const { context, inputs } = await invocation.getArguments();
      const result = await invocation.invokeFunction(context, inputs, registration.handler);
      return (await invocation.getResponse(context, result)).returnValue ?? undefined;
    },
    async call(name, input) {
      let call = directCalls.get(name);
      if (!call) {
        const registration = registrationOf(name);
        const { context } = await prepare(registration).getArguments();
        call = directCall(registration.handler, context, registration.clientNames, log);
        directCalls.set(name, call);
      }
      return call(input);
    },
    async terminate() {
      for (const hook of hooks.appTerminate) await hook({ hookData });
    },
  };
}

function registrationOf(name: string): Registration {
  const registration = registrations.get(name.toLowerCase());
  if (!registration) throw new Error(`The app has no function named "${name}".`);
  return registration;
}

export function functionsOf(app: FunctionApp, type: TriggerType): AppFunction[] {
  return app.functions.filter(({ trigger }) => trigger.type === type);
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
  const bindings = Object.entries(metadata.bindings);
  for (const [, { type }] of bindings) {
    if (!isTrigger(type) && type !== 'durableClient' && type !== 'http') {
      throw new Error(`The embedded host does not support the "${type}" binding of function "${name}".`);
    }
  }
  const clientNames = bindings.filter(([, { type }]) => type === 'durableClient').map(([name]) => name);
  for (const [triggerName, binding] of bindings) {
    if (!isTrigger(binding.type)) continue;
    const trigger = { ...binding, type: binding.type };
    registrations.set(name.toLowerCase(), { name, trigger, metadata, handler, triggerName, clientNames });
  }
}

function isTrigger(type: string): type is TriggerType {
  return TRIGGERS.includes(type as TriggerType);
}
