import type { Address, Machine } from '../../core/index.js';
import type { Instance } from '../instance.js';
import { MachineNotLoadedError, requireState } from '../runtime.js';
import type { Queued } from './state.js';

/** A request, by the instance that it went to and its id. */
export interface RequestRef {
  readonly to: Address;
  readonly id: string;
}

/** A question that the entity cannot answer from its own state. */
export type Lookup =
  /** Answer: the `Machine`, or undefined. No version means the newest. */
  | { readonly kind: 'machine'; readonly name: string; readonly version: number | undefined }
  /** Answer: for each request, whether its verdict is stored. */
  | { readonly kind: 'verdicts'; readonly requests: readonly RequestRef[] }
  /** Answer: the last revision that the index has of this id, deleted or not, or undefined. */
  | { readonly kind: 'revision'; readonly address: Address }
  /** Keeps the machine from being deleted until the instance is in the index. Answer: false if it is too late. */
  | { readonly kind: 'admission'; readonly address: Address; readonly version: number }
  /** Answer: the operations that were spilled under this number. */
  | { readonly kind: 'spilled'; readonly key: string; readonly id: string; readonly first: number }
  /** Takes a unique value if it is free. Answer: the `Address` of another owner, or undefined. */
  | { readonly kind: 'claim'; readonly key: string; readonly owner: Address; readonly revision: number };

/**
 * A computation that does no I/O. It yields each look-up, and whoever runs it sends back the answer or throws
 * in the failure. The Durable driver answers from the store, and `testMachine` from memory.
 */
export type WithLookups<Result> = Generator<Lookup, Result, unknown>;

export function* findMachine(name: string, version: number | undefined): WithLookups<Machine | undefined> {
  return (yield { kind: 'machine', name, version }) as Machine | undefined;
}

/** Throws if the instance's version is not loaded, which is no fault of the request. */
export function* machineOf({ machine: name, machineVersion }: Instance): WithLookups<Machine> {
  const machine = yield* findMachine(name, machineVersion);
  if (!machine) throw new MachineNotLoadedError(name, machineVersion);
  return machine;
}

/** As `machineOf`, but also throws if the machine has lost the instance's state. */
export function* runnableMachineOf(instance: Instance): WithLookups<Machine> {
  return requireState(yield* machineOf(instance), instance);
}

export function* lastRevision(address: Address): WithLookups<number | undefined> {
  return (yield { kind: 'revision', address }) as number | undefined;
}

export function* admit(address: Address, version: number): WithLookups<boolean> {
  return (yield { kind: 'admission', address, version }) as boolean;
}

export function* readSpilled(key: string, id: string, first: number): WithLookups<Queued[]> {
  return (yield { kind: 'spilled', key, id, first }) as Queued[];
}

export function* haveVerdicts(requests: readonly RequestRef[]): WithLookups<readonly boolean[]> {
  return (yield { kind: 'verdicts', requests }) as readonly boolean[];
}

export function* claim(key: string, owner: Address, revision: number): WithLookups<Address | undefined> {
  return (yield { kind: 'claim', key, owner, revision }) as Address | undefined;
}
