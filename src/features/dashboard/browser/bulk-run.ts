import type { Field } from '../../../kit/dashboard/fields.js';
import { queryString, request } from '../../../kit/dashboard/http.js';
import { machinePath } from '../../../kit/dashboard/links.js';
import { randomId } from '../../../kit/dashboard/writes.js';

/** Few enough that progress shows, and that Stop is soon heard. */
const PER_REQUEST = 100;
const KEY_LIFETIME_MS = 7 * 86_400_000;

export interface Target {
  readonly id: string;
  readonly etag?: string;
}

export interface Outcome extends Target {
  readonly outcome: 'accepted' | 'deferred' | 'refused' | 'skipped' | 'queued';
  readonly state: string;
  readonly code?: string;
  readonly detail?: string;
  readonly descendants?: number;
  readonly isRepeat?: boolean;
  readonly problem?: string;
}

export interface BulkInput {
  readonly body?: object;
  readonly query?: Record<string, string | undefined>;
}

export interface BulkAction {
  readonly verb: string;
  readonly path: 'events' | 'retry' | 'delete';
  readonly warning?: string;
  readonly suitsAnyVersion?: boolean;
  readonly fields: readonly Pick<Field, 'element'>[];
  read(): BulkInput;
}

export interface BulkRun extends BulkInput {
  readonly machine: string;
  readonly action: BulkAction;
  /** Without one, it is a dry run. */
  readonly key?: string;
}

/** Gives the outcomes of one request after another. */
export async function* outcomesOf(
  { machine, action, body, query, key }: BulkRun,
  targets: readonly Target[],
): AsyncGenerator<Outcome[]> {
  const path = `/api${machinePath(machine)}/${action.path}${queryString({ ...query, dryRun: key ? undefined : 'true' })}`;
  for (let done = 0; done < targets.length; ) {
    const instances = targets
      .slice(done, done + PER_REQUEST)
      .map(({ id, etag }) => ({ id, etag: action.suitsAnyVersion ? undefined : etag }));
    const response = await request('POST', path, {
      body: { ...body, instances },
      headers: key ? { 'Idempotency-Key': key } : {},
    });
    const { items }: { items: Outcome[] } = await response.json();
    done += items.length;
    yield items;
  }
}

export interface RunKey {
  readonly key: string;
  /** It is that of an earlier run, which did not finish. */
  readonly isResumed: boolean;
  begin(): void;
  finish(): void;
}

/** An event's key outlasts the tab until its run has finished, so that the same event sent again reaches no instance twice. */
export function keyFor({ machine, action, body }: BulkRun): RunKey {
  // Only a checksum is kept, since the event's data may be secret.
  const sum = [...JSON.stringify(body ?? {})].reduce(
    (hash, each) => (hash * 31 + (each.codePointAt(0) ?? 0)) % 1e12,
    0,
  );
  const name = `statehouse.run.${machine}.${sum}`;
  const isEvent = action.path === 'events';
  const earlier = isEvent ? localStorage.getItem(name) : null;
  const isResumed = earlier !== null && Date.now() - Number.parseInt(earlier, 10) < KEY_LIFETIME_MS;
  const key = isResumed ? earlier : `${Date.now()}-${randomId()}`;
  return {
    key,
    isResumed,
    begin: () => isEvent && localStorage.setItem(name, key),
    finish: () => localStorage.removeItem(name),
  };
}
