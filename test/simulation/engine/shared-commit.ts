import type { SharedCommit } from '../../../src/store/shared-commit.js';
import type { MemoryStore } from '../memory-store.js';

/** What an engine that shares its storage with the store gives each batch, as the embedded one does. */
export class SimulatedCommit implements SharedCommit {
  readonly writes: (() => void)[] = [];
  readonly starts: [name: string, id: string, input: string][] = [];
  readonly followers: (() => Promise<void>)[] = [];

  constructor(
    readonly storage: MemoryStore,
    readonly operations: number,
  ) {}

  include(write: () => void): void {
    this.writes.push(write);
  }

  async start(name: string, id: string, input: object): Promise<void> {
    this.starts.push([name, id, JSON.stringify(input)]);
  }

  afterwards(work: () => Promise<void>): void {
    this.followers.push(work);
  }
}
