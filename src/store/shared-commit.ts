/** Where a host puts a `SharedCommit` on an entity's context. Azure has none. */
export const SHARED_COMMIT = Symbol.for('statehouse.sharedCommit');

/**
 * The transaction that will store one batch of an entity. Whatever joins it is stored with the entity's state and
 * signals or not at all, so it need not wait for a flush.
 */
export interface SharedCommit {
  /** What the transaction runs on. A store can join only if that is its own. */
  readonly storage: unknown;
  /** How many operations the batch has. */
  readonly operations: number;
  /** `write` runs inside the transaction, and perhaps again after a rollback. */
  include(write: () => void): void;
  /** Does nothing if an orchestration with this id is at work. */
  start(orchestrator: string, id: string, input: object): Promise<void>;
  /** `work` runs once the transaction is on disk, and before the entity's next batch. */
  afterwards(work: () => Promise<void>): void;
}
