import type { SharedCommit } from '../../store/shared-commit.js';
import type { Database } from '../../store/sqlite/database.js';

/** A write to an orchestration, and what follows once it is on disk. */
export interface PreparedWrite {
  /** For use inside a write. False if it changed nothing. */
  apply(): boolean;
  announce(): void;
}

export type PrepareStart = (name: string, id: string, input: string) => Promise<PreparedWrite>;

/** Collects what the app adds to the commit of one entity's batch. */
export class BatchCommit implements SharedCommit {
  readonly #writes: (() => void)[] = [];
  readonly #followers: (() => unknown)[] = [];

  constructor(
    readonly storage: Database,
    readonly operations: number,
    private readonly prepareStart: PrepareStart,
  ) {}

  include(write: () => void): void {
    this.#writes.push(write);
  }

  async start(orchestrator: string, id: string, input: object): Promise<void> {
    const { apply, announce } = await this.prepareStart(orchestrator, id, JSON.stringify(input));
    let isStarted = false;
    this.include(() => {
      isStarted = apply();
    });
    this.#followers.push(() => isStarted && announce());
  }

  afterwards(work: () => Promise<void>): void {
    this.#followers.push(work);
  }

  /** For use inside a write. */
  apply(): void {
    for (const write of this.#writes) write();
  }

  /** The batch is stored by now, so a failure here must not pass for the batch's. */
  async finish(onError: (error: unknown) => void): Promise<void> {
    for (const follower of this.#followers) {
      try {
        await follower();
      } catch (error) {
        onError(error);
      }
    }
  }
}
