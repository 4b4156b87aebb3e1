// The part of Microsoft's worker protocol that `@azure/functions` needs from whatever hosts it.

import type { InvocationContext } from '@azure/functions';
import type { Logger } from '../base/log.js';

/** The logger's method for each of the SDK's levels. */
const LOGGER_METHODS = {
  trace: 'debug',
  debug: 'debug',
  information: 'info',
  warning: 'warn',
  error: 'error',
  critical: 'error',
} as const;

export type SdkLogLevel = keyof typeof LOGGER_METHODS | 'none';

export function logSdkMessage(log: Logger, level: SdkLogLevel, message: string): void {
  if (level !== 'none') log[LOGGER_METHODS[level]](message);
}

/** A trigger's payload or a function's result. The SDK parses `string` too, if it holds JSON. */
export interface TypedData {
  string?: string;
  json?: string;
  bytes?: Uint8Array;
  int?: number;
  double?: number;
  http?: HttpData;
}

export interface HttpData {
  method?: string;
  url?: string;
  params?: Record<string, string>;
  cookies?: CookieData[];
  statusCode?: string;
  headers?: Record<string, string>;
  body?: TypedData;
}

type Nullable<Value> = { value?: Value | null } | null;

export interface CookieData {
  name: string;
  value: string;
  domain?: Nullable<string>;
  path?: Nullable<string>;
  expires?: Nullable<{ seconds: number }>;
  maxAge?: Nullable<number>;
  secure?: Nullable<boolean>;
  httpOnly?: Nullable<boolean>;
  sameSite?: 'lax' | 'strict' | 'explicitNone' | 'none';
}

export interface Binding {
  type: string;
  direction: 'in' | 'out';
  /** Of an HTTP trigger. */
  route?: string;
  methods?: string[];
  authLevel?: string;
  /** Of a timer trigger. */
  schedule?: string;
  runOnStartup?: boolean;
}

export interface FunctionMetadata {
  name: string;
  bindings: Record<string, Binding>;
}

export interface ProgrammingModel {
  getInvocationModel(context: {
    invocationId: string;
    metadata: FunctionMetadata;
    request: { inputData: { name: string; data: TypedData }[] };
    log(level: SdkLogLevel, category: 'user' | 'system', message: string): void;
  }): InvocationModel;
}

export type Handler = (input: unknown, context: InvocationContext) => unknown;

export interface InvocationModel {
  getArguments(): Promise<{ context: InvocationContext; inputs: unknown[] }>;
  invokeFunction(context: unknown, inputs: unknown[], handler: Handler): Promise<unknown>;
  getResponse(context: unknown, result: unknown): Promise<{ returnValue?: TypedData | null }>;
}

/** A function's result as JSON text. */
export function toJsonText(data: TypedData | undefined): string {
  return data?.json ?? JSON.stringify(data?.string ?? data?.int ?? data?.double ?? null);
}
