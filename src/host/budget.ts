/** Memory that one request holds. */
export interface Holding {
  bytes: number;
  /** Set while it depends on a client that may have stalled. It has to end the request. */
  evict?: () => void;
}

/** Bounds the memory of many requests. Stalled clients cannot keep others out, since the oldest makes room. */
export class Budget {
  readonly #holdings = new Set<Holding>();
  #used = 0;

  constructor(private readonly limit: number) {}

  /** False if there is no room, even without the others that can be evicted. */
  add(holding: Holding, bytes: number): boolean {
    this.#holdings.add(holding);
    holding.bytes += bytes;
    this.#used += bytes;
    for (const other of this.#holdings) {
      if (this.#used <= this.limit) break;
      if (other === holding || !other.evict) continue;
      this.release(other);
      other.evict();
    }
    return this.#used <= this.limit;
  }

  release(holding: Holding): void {
    if (this.#holdings.delete(holding)) this.#used -= holding.bytes;
  }
}
