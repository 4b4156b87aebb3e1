import type { Catalog } from '../definitions/catalog.js';
import type { Outbound } from '../net/index.js';
import type { Instances } from '../runtime/instances.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Files } from '../store/files/files.js';

/** The service's settings that a feature may need. */
export interface ServiceSettings {
  /** The service listens on loopback only, and has no credentials. */
  readonly localUse: boolean;
  /** `STATEHOUSE_ALLOWED_ADDRESSES`, as it was given. */
  readonly allowedAddresses: string | undefined;
  /** How long a write waits for its verdict before it answers 202. */
  readonly verdictWaitMs: number;
  /** The age at which finished orchestrations are removed. */
  readonly purgeAfterMs: number;
  /** How long an entity that has ended rests, and how long its purge is then announced. */
  readonly entityPurgeMs: number;
  /** How long a request may stay in a queue that cannot be read. */
  readonly drainTimeMs: number;
  /** Undefined keeps history for ever. */
  readonly historyRetentionMs: number | undefined;
}

/** What machines, routes and schedules are given. */
export interface Services extends Runtime {
  /** For a feature's own settings; see `readEnv`. */
  readonly env: NodeJS.ProcessEnv;
  readonly settings: ServiceSettings;
  readonly machines: Catalog;
  /** The only way to call an address that a user supplied. */
  readonly outbound: Outbound;
  readonly files: Files;
  instances<State extends string = string, Data = unknown>(machine: string): Instances<State, Data>;
}
