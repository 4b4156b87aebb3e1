import { ApiError, get, isOutage, type RequestOptions, request } from './http.js';
import { nameOf } from './instance.js';
import { instancePath } from './links.js';
import type { Change, Shown } from './shapes.js';

const MOST_LISTED = 5;
const MOST_TRIES = 3;

/** The instance is no longer as its user saw it, so nothing was done. */
export class ChangedError extends Error {
  constructor(
    message: string,
    /** Makes the next write go by the instance as this describes it. Undefined if it is another instance. */
    readonly acknowledge?: () => void,
  ) {
    super(message);
  }
}

/** For each instance as it was shown, a later version that its user has been told of. */
const acknowledged = new WeakMap<Shown, Shown>();

/** Writes on the condition that the instance is as it was shown. Throws a `ChangedError` that says what has changed. */
export async function writeAsShown(
  shown: Shown,
  method: string,
  path: string,
  { body, headers }: RequestOptions = {},
): Promise<Response> {
  for (let seen = acknowledged.get(shown) ?? shown, tries = 1; ; tries++) {
    try {
      return await request(method, path, { body, headers: { ...headers, 'If-Match': `"${seen.etag}"` } });
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 412) throw error;
      const fresh = await get<Shown>(`/api${instancePath(shown)}`);
      if (fresh.createdAt !== seen.createdAt)
        throw new ChangedError(
          `Nothing was done: ${nameOf(shown)} was deleted, and another instance has its id now.`,
        );
      // A change with no history row, such as a heartbeat, is one that the machine itself finds not worth telling.
      if (fresh.version !== seen.version || tries === MOST_TRIES)
        throw new ChangedError(await changesSince(seen, fresh), () => acknowledged.set(shown, fresh));
      seen = fresh;
    }
  }
}

async function changesSince(seen: Shown, fresh: Shown): Promise<string> {
  const cursor = Math.max(seen.version, fresh.version - MOST_LISTED);
  const { items } = await get<{ items: Change[] }>(`/api${instancePath(fresh)}/history`, {
    cursor,
    limit: MOST_LISTED,
  });
  const rows = items.map(
    ({ event, by, from, to }) => `• ${event}, by ${by}${from === to ? '' : `: ${from} → ${to}`}`,
  );
  const head = `Nothing was done, since ${nameOf(fresh)} has changed. It is now in ${fresh.active.join(' and ')}.`;
  return [head, ...(cursor > seen.version ? ['• …'] : []), ...rows].join('\n');
}

/** A random UUID. `crypto.randomUUID` is missing from a page that is served without TLS. */
export function randomId(): string {
  const digits = [...crypto.getRandomValues(new Uint8Array(30))].map((byte) => (byte % 16).toString(16));
  return 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => digits.pop() ?? '0');
}

/** Gives a form's requests one key for as long as an earlier one may have arrived, so that a repeat creates nothing more. */
export function withOneKey<Result>(write: (key: string) => Promise<Result>): () => Promise<Result> {
  let key = randomId();
  return () =>
    write(key).catch((error: unknown) => {
      if (error instanceof ApiError && !isOutage(error)) key = randomId();
      throw error;
    });
}
