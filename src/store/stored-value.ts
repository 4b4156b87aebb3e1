import { z } from 'zod';
import { StoreUnavailableError } from './store.js';

/** Most likely a newer release wrote it. Whoever needs it waits, as for a store that is down. */
export class UnreadableError extends StoreUnavailableError {
  constructor(what: string, value: unknown) {
    const { format } = Object(value);
    const inFormat = typeof format === 'number' ? ` in format ${format},` : ',';
    super(
      `${what} is stored${inFormat} and this release cannot read it. Run the release that wrote it, or a later one.`,
    );
  }
}

/** Users' features may be JavaScript, and a replacement without its etag would write nothing. */
export function requireEtag(etag: string): string {
  if (typeof etag !== 'string') throw new TypeError('replaceRecord needs the etag that getRecord gave');
  return etag;
}

/**
 * Checks a stored value and gives it back whole, with any fields that a newer release has added, so that
 * writing it again erases nothing. The schema must have no defaults or transforms.
 */
export function readStored<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  what: string,
): z.output<Schema> {
  if (!z.validate(schema, value)) throw new UnreadableError(what, value);
  return value as z.output<Schema>;
}
