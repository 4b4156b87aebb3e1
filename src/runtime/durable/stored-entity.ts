import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import { type EntityState, readState } from '../entity/state.js';

/**
 * Operations that wait for a release that can read them, or that can read the entity, or for a hold to end.
 * It is stored as `held` beside the state's own fields. Every release has to read it, so it can never change.
 */
const heldSchema = z.looseObject({
  /** As they arrived, oldest first. */
  operations: z.array(z.unknown()),
  retries: z.number(),
  /** When the alarm for the next look fires. */
  retryAt: z.number(),
  /** When the last request arrived. */
  requestAt: z.number().optional(),
});
export type Held = z.output<typeof heldSchema>;

const storedSchema = z.compile(z.object({ held: heldSchema.optional() }));

/** What the engine stores for one entity. It has at most one of `state` and `unreadable`. */
export interface StoredEntity {
  state?: EntityState;
  /** The state's fields as they were found, and why they cannot be read. */
  readonly unreadable?: { readonly fields: object; readonly cause: string };
  held?: Held;
}

/** Never throws. */
export function readEntity(stored: unknown): StoredEntity {
  if (stored === undefined) return {};
  const { held, ...fields } = z.validate(storedSchema, stored)
    ? stored
    : { held: undefined, damaged: stored };
  if (Object.keys(fields).length === 0) return { held };
  try {
    return { state: readState(fields), held };
  } catch (error) {
    return { unreadable: { fields, cause: messageOf(error) }, held };
  }
}

/** Undefined if there is nothing to store. */
export function writeEntity({ state, unreadable, held }: StoredEntity): object | undefined {
  const fields = unreadable?.fields ?? state;
  return held ? { ...fields, held } : fields;
}
