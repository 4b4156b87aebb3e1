import type { Machine } from '../../../src/core/index.js';
import type { Client } from '../client.js';
import type { Commit, Entities } from '../engine/entities.js';
import type { MemoryStore } from '../memory-store.js';
import type { Network } from '../network.js';
import type { World } from '../world.js';

export interface Stage {
  readonly world: World;
  readonly client: Client;
  readonly network: Network;
  /** What is really stored, for checks. */
  readonly store: MemoryStore;
  readonly entities: Entities;
}

/** Some users' work, and what must be true of it afterwards. */
export interface Workload {
  /** The users' machines that a new worker is deployed with. */
  machines?(): Machine[];
  readonly env?: Record<string, string>;
  /** Before any fault. */
  prepare?(): Promise<void>;
  /** Under faults. They stop when it ends, or after some minutes. */
  drive(): Promise<void>;
  /** False while something that was set going has yet to end. */
  isDone?(): boolean;
  /** Sees each batch that an entity commits. */
  observe?(commit: Commit): void;
  /** When all has settled. */
  verify(): Promise<void>;
}

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

/** After some faults a call can run twice, or outlast the wait for it. */
export function mayCallsOverlap({ counts }: World): boolean {
  return [...counts.keys()].some((what) =>
    /twice|again later|crashes|killed|is lost|fails in the host|two workers|is slow|down|store call|could not start|in part/.test(
      what,
    ),
  );
}
