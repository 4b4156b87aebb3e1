import { z } from 'zod';
import { withinTime } from '../base/time-limit.js';
import { type RecordStore, StoreUnavailableError } from '../store/store.js';
import { readStored } from '../store/stored-value.js';

// While the service is held, it takes no write, calls no hook and runs no schedule. An entity decides nothing: it keeps
// what arrives beside its state. So whatever was in a queue comes to rest where an export can read it.

export const HOLDS = 'holds';
const KEY = 'service';

/** A worker trusts a hold that it has read for this long. */
export const RELEASE_NOTICED_MS = 500;
const READ_LIMIT_MS = 5000;

const holdSchema = z.object({
  format: z.literal(1),
  reason: z.enum(['export', 'move', 'restore']),
  /** Of the export that is being written, or was, or is being restored. */
  exportId: z.string(),
  since: z.number(),
  by: z.string(),
  /** An export has to renew its hold, so that one which is killed does not stop the service for good. */
  until: z.number().optional(),
});
export type Hold = z.output<typeof holdSchema>;

export function describeHold({ reason, since, by }: Hold): string {
  const began = `${by} began at ${new Date(since).toISOString()}`;
  if (reason === 'export') return `The service is held for an export, which ${began}. Try again shortly.`;
  if (reason === 'restore') return `The service is held until the restore is finished that ${began}.`;
  return `The service has moved, with an export that ${began}. If the move is off, stop the copy and run "statehouse release --copy-stopped".`;
}

export class Holds {
  #seen: { readonly hold?: Hold; readonly at: number } = { at: -Infinity };

  constructor(
    private readonly store: RecordStore,
    /** A worker trusts for this long that there is no hold. */
    readonly noticedMs: number,
  ) {}

  /** Never throws. While the store is down, the last answer stands. */
  async current(): Promise<Hold | undefined> {
    const before = this.#seen;
    const at = Date.now();
    if (at < before.at || at >= before.at + (before.hold ? RELEASE_NOTICED_MS : this.noticedMs)) {
      const hold = await withinTime(READ_LIMIT_MS, 'Reading the hold', this.read()).then(
        (stored) => stored?.hold,
        () => before.hold,
      );
      if (this.#seen === before) this.#seen = { hold, at };
    }
    return inForce(this.#seen.hold);
  }

  async refuseIfHeld(): Promise<void> {
    const hold = await this.current();
    if (hold) throw new StoreUnavailableError(describeHold(hold));
  }

  /** Stores what `change` makes of the hold in force, and gives that. It is asked again if another change comes first. */
  async update<Next extends Hold | undefined>(change: (hold: Hold | undefined) => Next): Promise<Next> {
    for (;;) {
      const stored = await this.read();
      const hold = change(inForce(stored?.hold));
      if (hold !== stored?.hold && !(await this.write(hold, stored?.etag))) continue;
      this.#seen = { hold, at: Date.now() };
      return hold;
    }
  }

  private async read(): Promise<{ hold: Hold; etag: string } | undefined> {
    const record = await this.store.getRecord(HOLDS, KEY);
    return record && { hold: readStored(holdSchema, record.value, 'The hold'), etag: record.etag };
  }

  private write(hold: Hold | undefined, etag: string | undefined): Promise<boolean> {
    if (!hold) return this.store.deleteRecord(HOLDS, KEY, etag);
    return etag
      ? this.store.replaceRecord(HOLDS, KEY, hold, etag)
      : this.store.insertRecord(HOLDS, KEY, hold);
  }
}

function inForce(hold: Hold | undefined): Hold | undefined {
  return (hold?.until ?? Infinity) > Date.now() ? hold : undefined;
}
