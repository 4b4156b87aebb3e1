import type { Connection } from '../../client/connection.js';
import { wakingSchema } from '../../features/backup/schemas.js';

/** For half a minute or so. Every request of an export or a restore is safe to repeat. */
export const RETRIES = 10;

/** Ends a hold, and has the service wake every instance that has waited for that. False if there was none. */
export async function endHoldWith(
  connection: Connection,
  path: string,
  body: object,
  retries = RETRIES,
): Promise<boolean> {
  for (let cursor: string | null = null; ; ) {
    const answer = wakingSchema.parse(
      await connection.request('POST', path, { body: { ...body, cursor }, retries }),
    );
    if (answer.cursor === null) return answer.wasHeld;
    cursor = answer.cursor;
  }
}
