/** A stored JSON object, in whatever format it was written. */
export type StoredObject = Readonly<Record<string, unknown>>;

/**
 * Takes what entities store from one format to the next. Both functions are pure, and run whenever an older
 * value is read. The result is stored by the entity's next commit, so there is no pass to interrupt.
 */
export interface EntityMigration {
  /** For the fields of an entity's state. */
  entity?(state: StoredObject): StoredObject;
  /** For an instance, in an entity, an index row or a verdict. Leave `data` to the machine's own versions. */
  instance?(instance: StoredObject): StoredObject;
}

/** The first step takes format 1 to 2. Add steps at the end, and never change one that has been released. */
export const ENTITY_MIGRATIONS: readonly EntityMigration[] = [];

/** The format of the entity states, index rows and verdicts that this release writes. */
export function entityFormat(): number {
  return ENTITY_MIGRATIONS.length + 1;
}

/** Brings a value of an older format up to date. Any other value comes back as it is. */
export function migrateStored(stored: unknown, kind: 'entity' | 'copy'): unknown {
  if (!isObject(stored) || !Number.isInteger(stored.format) || Number(stored.format) < 1) return stored;
  let value = stored;
  for (const step of ENTITY_MIGRATIONS.slice(Number(stored.format) - 1)) {
    const format = Number(value.format) + 1;
    if (step.entity && kind === 'entity') value = step.entity(value);
    if (step.instance && isObject(value.instance))
      value = { ...value, instance: step.instance(value.instance) };
    value = { ...value, format };
  }
  return value;
}

function isObject(value: unknown): value is StoredObject {
  return typeof value === 'object' && value !== null;
}
