import { z } from 'zod';
import { decodeCursor, encodeCursor } from '../../kit/http/cursor.js';
import type { InstanceQuery } from '../../store/store.js';

/** A place in a list of instances, which is ordered by creation time and then by id. */
type Position = NonNullable<InstanceQuery['after']>;
const positionSchema = z.tuple([z.number().int().min(0), z.string()]);

export function cursorAfter({ createdAt, id }: Position): string {
  return encodeCursor([createdAt, id]);
}

export function positionAt(cursor: string): Position {
  const [createdAt, id] = decodeCursor(cursor, positionSchema);
  return { createdAt, id };
}
