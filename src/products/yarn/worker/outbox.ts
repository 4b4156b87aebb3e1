import type { ReportBody } from '../protocol.js';

const BATCH_BYTES = 100_000;
const BATCH_REPORTS = 200;

type Numbered = ReportBody & { seq: number };

/** Reports, kept in order until the service has stored them. */
export class Outbox {
  readonly #reports: Numbered[] = [];
  #last = 0;
  #isDue = false;
  #wake: (() => void) | undefined;

  add(report: ReportBody): void {
    // Progress must not pile up while the service is away.
    const isWaiting = (other: Numbered): boolean =>
      other.kind === 'progress' && report.kind === 'progress' && other.container === report.container;
    if (this.#reports.some(isWaiting)) return;
    this.#reports.push({ ...report, seq: ++this.#last });
    this.#wake?.();
  }

  /** Has a heartbeat sent soon, even with nothing to report. */
  hurry(): void {
    this.#isDue = true;
    this.#wake?.();
  }

  /** Waits until there is something to send, or the time is up. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.#reports.length > 0 || this.#isDue) return;
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const timer = setTimeout(wake, ms);
      signal.addEventListener('abort', wake);
      this.#wake = wake;
    });
  }

  /** The oldest reports, as many as fit into one event. */
  batch(): Numbered[] {
    this.#isDue = false;
    const batch: Numbered[] = [];
    let bytes = 0;
    for (const report of this.#reports.slice(0, BATCH_REPORTS)) {
      bytes += Buffer.byteLength(JSON.stringify(report));
      if (bytes > BATCH_BYTES && batch.length > 0) break;
      batch.push(report);
    }
    return batch;
  }

  drop(count: number): void {
    this.#reports.splice(0, count);
  }
}
