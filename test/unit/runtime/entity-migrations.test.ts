import { afterEach, expect, test } from 'vitest';
import { readEntity, writeEntity } from '../../../src/runtime/durable/stored-entity.js';
import { freshState } from '../../../src/runtime/entity/state.js';
import {
  ENTITY_MIGRATIONS,
  type EntityMigration,
  migrateStored,
} from '../../../src/store/migrations/entities.js';

const steps = ENTITY_MIGRATIONS as EntityMigration[];
const released = steps.length;
const format = released + 1;
afterEach(() => void steps.splice(released));

const marking = (mark: string): EntityMigration => ({
  entity: (state) => ({ ...state, marks: `${state.marks}${mark}` }),
  instance: (instance) => ({ marks: `${instance.marks}${mark}` }),
});

test('a value goes through the steps after its own format, in order, once', () => {
  steps.push(marking('a'), marking('b'));
  const stored = (at: number) => ({ format: at, marks: '', instance: { marks: '' } });
  const migrated = migrateStored(stored(format), 'entity');
  expect(migrated).toEqual({ format: format + 2, marks: 'ab', instance: { marks: 'ab' } });
  expect(migrateStored(migrated, 'entity')).toEqual(migrated);
  expect(migrateStored(stored(format + 1), 'copy')).toEqual({
    format: format + 2,
    marks: '',
    instance: { marks: 'b' },
  });
  for (const odd of [format + 3, 0, -1, 1.5])
    expect(migrateStored(stored(odd), 'entity')).toEqual(stored(odd));
});

test.each<[string, EntityMigration]>([
  ['throws', { entity: () => JSON.parse('{') }],
  ['gives a state that is not valid', { entity: (state) => ({ ...state, claims: null }) }],
])('a step that %s leaves the entity as it was', (_, step) => {
  const stored = freshState({ machine: 'm', id: 'a' }, 0);
  steps.push(step);
  const entity = readEntity(stored);
  expect(entity.state).toBeUndefined();
  expect(writeEntity(entity)).toEqual(stored);
});
