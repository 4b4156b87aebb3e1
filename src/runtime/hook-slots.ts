/** The call's endpoint has used up its share. */
export class NoSlotError extends Error {
  override readonly name = 'NoSlotError';
}

/**
 * Shares the engine's activity slots among endpoints. One gets another slot only while it holds fewer than are
 * free, so however many hang, there is room left for the next.
 */
export class HookSlots {
  readonly #open = new Map<string, number>();
  #free: number;

  constructor(total: number) {
    this.#free = total;
  }

  /** Returns the function that gives the slot back. */
  take(endpoint: string): () => void {
    const open = this.#open.get(endpoint) ?? 0;
    if (open >= this.#free)
      throw new NoSlotError(`It waits for its turn: ${open} calls to ${endpoint} are open`);
    this.count(endpoint, 1);
    return () => this.count(endpoint, -1);
  }

  private count(endpoint: string, change: number): void {
    const open = (this.#open.get(endpoint) ?? 0) + change;
    if (open === 0) this.#open.delete(endpoint);
    else this.#open.set(endpoint, open);
    this.#free -= change;
  }
}
