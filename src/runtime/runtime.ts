import type { EventEmitter } from 'node:events';
import type { Logger } from '../base/log.js';
import type { Secrets } from '../base/secrets.js';
import { quote } from '../base/text.js';
import type { Address, Change, HookOutcome, Machine } from '../core/index.js';
import { lostState, type Position } from '../core/tree.js';
import type { Store } from '../store/store.js';
import type { EngineClient } from './durable/engine-client.js';
import type { Holds } from './holds.js';
import type { HookSlots } from './hook-slots.js';
import type { Waiters } from './waiters.js';

export interface MachineSource {
  /** One version of a machine, or its newest. */
  find(name: string, version?: number): Promise<Machine | undefined>;
  /** Keeps the instance's machine from being deleted until `admitted`. False if that version has been deleted. */
  admit(instance: Address, version: number): Promise<boolean>;
  admitted(instance: Address): Promise<void>;
}

/** What happens in this process, for metrics. */
export interface TelemetryEvents {
  /** A history row was stored. */
  change: [change: Change, instance: Address];
  hook: [call: { machine: string; hook: string; outcome: HookOutcome['kind']; ms: number }];
  timeout: [timeout: { machine: string; state: string; timer: string; lateMs: number }];
  http: [request: { method: string; status: number; ms: number }];
}

export type SpanAttributes = Readonly<Record<string, string | number | undefined>>;

/** A span is named as it ends, when its outcome is known. One that never ends is not exported. */
export interface Span {
  readonly traceparent: string;
  end(name: string, attributes: SpanAttributes, hasFailed?: boolean): void;
}

export interface Tracer {
  /** `parent` is a `traceparent`. Without a valid one, a new trace begins. */
  start(kind: 'server' | 'internal' | 'client', parent: string | undefined): Span;
  /** Exports what is left. */
  stop(): Promise<void>;
}

/** What the entity, the activity and the client share within one process. */
export interface Runtime {
  readonly settings: { readonly verdictWaitMs: number };
  /** When this process began to serve. */
  readonly startedAt: number;
  readonly store: Store;
  readonly engine: EngineClient;
  readonly machines: MachineSource;
  readonly secrets: Secrets;
  readonly holds: Holds;
  readonly waiters: Waiters;
  readonly hookSlots: HookSlots;
  readonly telemetry: EventEmitter<TelemetryEvents>;
  /** Only while traces are exported. */
  readonly tracer?: Tracer;
  readonly log: Logger;
}

/** For the machine of an instance that exists. A missing one is the service's fault, not the caller's. */
export async function requireMachine({ machines }: Runtime, name: string, version: number): Promise<Machine> {
  const machine = await machines.find(name, version);
  if (!machine) throw new MachineNotLoadedError(name, version);
  return machine;
}

/** Code that changed under the same version may have renamed a state, or put others inside or beside it. */
export function requireState(machine: Machine, position: Position): Machine {
  const state = lostState(machine, position);
  if (state === undefined) return machine;
  const lack = machine.states.has(state)
    ? `has other states in or around ${quote(state)} now. Put them back, or run: statehouse migrate ${machine.name}`
    : `has no state ${quote(state)} any more. Put that state back, or run: statehouse migrate ${machine.name} --map ${quote(`${state}=<new state>`)}`;
  throw new MachineNotLoadedError(machine.name, machine.version, lack);
}

export class MachineNotLoadedError extends Error {
  override readonly name = 'MachineNotLoadedError';

  constructor(machine: string, version: number, lack = 'is not loaded') {
    super(`Version ${version} of the machine "${machine}" ${lack}`);
  }
}
