import { randomUUID } from 'node:crypto';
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
  /** As `invoke`, without the worker protocol's encoding of input and result. `fields` are put on the context. */
  call(name: string, input: unknown, fields?: object): Promise<unknown>;
}

export interface Surroundings {
  /** The JSON text that a `durableClient` input receives. `invoke` asks for it each time, `call` once. */
  durableClient(): string;
  log: Logger;
}

export interface Registration extends AppFunction {
  metadata: FunctionMetadata;
  handler: Handler;
  triggerName: string;
  clientNames: string[];
}

const isTrigger = (type: string): type is TriggerType => TRIGGERS.includes(type as TriggerType);

/** Throws for a binding that the embedded host lacks. */
export function registrationOf(metadata: FunctionMetadata, handler: Handler): Registration {
  const { name } = metadata;
  const bindings = Object.entries(metadata.bindings);
  for (const [, { type }] of bindings) {
    if (!isTrigger(type) && type !== 'durableClient' && type !== 'http') {
      throw new Error(`The embedded host does not support the "${type}" binding of function "${name}".`);
    }
  }
  const clientNames = bindings.filter(([, { type }]) => type === 'durableClient').map(([name]) => name);
  for (const [triggerName, { type, ...binding }] of bindings)
    if (isTrigger(type))
      return { name, trigger: { ...binding, type }, metadata, handler, triggerName, clientNames };
  throw new Error(`The function "${name}" has no trigger.`);
}

export function functionsOf(app: FunctionApp, type: TriggerType): AppFunction[] {
  return app.functions.filter(({ trigger }) => trigger.type === type);
}

/** Runs registered functions through the SDK's programming model, as Microsoft's worker does. */
export function functionApp(
  model: ProgrammingModel,
  functions: readonly Registration[],
  { durableClient, log }: Surroundings,
): FunctionApp {
  const byName = new Map(functions.map((registration) => [registration.name.toLowerCase(), registration]));
  function named(name: string): Registration {
    const registration = byName.get(name.toLowerCase());
    if (!registration) throw new Error(`The app has no function named "${name}".`);
    return registration;
  }

  // The SDK's one system message per invocation is a warning about logging late, which is harmless here.
  const userLog = (level: SdkLogLevel, category: string, message: string): void => {
    if (category === 'user') logSdkMessage(log, level, message);
  };

  const prepare = (registration: Registration, trigger?: TypedData): InvocationModel => {
    const inputData = trigger ? [{ name: registration.triggerName, data: trigger }] : [];
    for (const name of registration.clientNames) inputData.push({ name, data: { json: durableClient() } });
    return model.getInvocationModel({
      invocationId: randomUUID(),
      metadata: registration.metadata,
      request: { inputData },
      log: userLog,
    });
  };
  const directCalls = new Map<string, DirectCall>();

  return {
    functions,
    async invoke(name, trigger) {
      const registration = named(name);
      const invocation = prepare(registration, trigger);
      const { context, inputs } = await invocation.getArguments();
      const result = await invocation.invokeFunction(context, inputs, registration.handler);
      return (await invocation.getResponse(context, result)).returnValue ?? undefined;
    },
    async call(name, input, fields) {
      let call = directCalls.get(name);
      if (!call) {
        const registration = named(name);
        const { context } = await prepare(registration).getArguments();
        call = directCall(registration.handler, context, registration.clientNames, log);
        directCalls.set(name, call);
      }
      return call(input, fields);
    },
  };
}
