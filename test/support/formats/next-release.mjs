// Preloaded with --import, this makes the build act as a later release would: it has one more migration.
import { ENTITY_MIGRATIONS } from '../../../dist/src/store/migrations/entities.js';

ENTITY_MIGRATIONS.push({
  entity: (state) => ({ ...state, tenant: 'default' }),
  instance: (instance) => ({ ...instance, target: 'migrated' }),
});
