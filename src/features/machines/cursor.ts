import { z } from 'zod';
import { Problem } from '../../base/problem.js';
import type { InstanceQuery } from '../../store/store.js';

/** A place in a list of instances, which is ordered by creation time and then by id. */
type Position = NonNullable<InstanceQuery['after']>;
const positionSchema = z.tuple([z.number().int().min(0), z.string()]);

export function encodeCursor({ createdAt, id }: Position): string {
  return Buffer.from(JSON.stringify([createdAt, id])).toString('base64url');
}

export function decodeCursor(cursor: string): Position {
  try {
    const [createdAt, id] = positionSchema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
    return { createdAt, id };
  } catch {
    throw new Problem(400, 'invalid', 'The cursor is not one that a list gave.');
  }
}
