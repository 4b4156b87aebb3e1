import { createHash } from 'node:crypto';
import { Clock } from './clock.js';
import { type Case, type Counts, FAULTS, type Fault } from './coverage.js';
import { Random } from './random.js';

/** A guarantee's number, or another promise that a run holds the app to. */
export type Promised = 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 'unique' | 'feed' | 'settles' | 'harness';

export interface Violation {
  readonly of: Promised;
  readonly detail: string;
}

/** What all parts of one run share: time, chance, the faults, and the record of what happened. */
export class World {
  readonly clock = new Clock();
  readonly random: Random;
  readonly counts: Counts = new Map();
  violation: Violation | undefined;
  /** No fault strikes while this is set. */
  calm = true;
  readonly #rates = new Map<Fault, number>();
  readonly #secrets: string[] = [];
  readonly #hash = createHash('sha1');
  readonly #startedAt = this.clock.now;

  constructor(
    seed: number,
    private readonly trace?: (line: string) => void,
  ) {
    this.random = new Random(seed);
    // Each run has its own mix. With every fault always on, some would hide what others can do.
    const share = this.random.pick([0.25, 0.5, 0.5, 1]);
    for (const [fault, rate] of Object.entries(FAULTS)) {
      if (this.random.chance(share)) this.#rates.set(fault as Fault, rate * this.random.pick([0.3, 1, 1, 2]));
    }
  }

  /** For a workload that is about this fault. */
  favour(fault: Fault, rate: number): void {
    this.#rates.set(fault, rate);
  }

  /** Decides whether a fault happens now. */
  strikes(fault: Fault): boolean {
    const rate = this.calm ? undefined : this.#rates.get(fault);
    if (rate === undefined || !this.random.chance(rate)) return false;
    this.count(fault);
    return true;
  }

  count(what: Fault | Case): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
    this.note('!', what);
  }

  hasSeen(...any: (Fault | Case)[]): boolean {
    return any.some((what) => this.counts.has(what));
  }

  /** Ends the run unless `holds`. It does not throw, since the app would catch that. */
  expect(holds: unknown, of: Promised, detail: () => string): void {
    if (holds || this.violation) return;
    this.violation = { of, detail: detail() };
    this.note('VIOLATION', this.violation.detail);
  }

  abort(of: Promised, detail: string): never {
    this.expect(false, of, () => detail);
    throw new Error(detail);
  }

  /** From now on, this text may pass through no queue, entity, store, log or answer. */
  plant(secret: string): string {
    this.#secrets.push(secret);
    return secret;
  }

  /** Records what passed through the system, and looks for secrets in it. */
  note(where: string, text: string): void {
    const line = `${((this.clock.now - this.#startedAt) / 1000).toFixed(3)} ${where} ${text}`;
    this.#hash.update(line);
    this.trace?.(line);
    const leak = where !== 'VIOLATION' && this.#secrets.some((secret) => text.includes(secret));
    this.expect(!leak, 7, () => `A secret is in plain text: ${where} ${text}`);
  }

  /** The time that one hop takes when all is well. */
  latency(): number {
    return this.random.between(1, 12);
  }

  /** Equal for two runs only if they went the same way. */
  fingerprint(): string {
    return this.#hash.copy().digest('hex');
  }
}
