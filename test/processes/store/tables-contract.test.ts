import { afterAll, beforeAll } from 'vitest';
import { openTablesStore } from '../../../src/store/tables/index.js';
import { type Azurite, startAzurite } from '../../support/azure/azurite.js';
import { storeContract } from '../../support/store/contract.js';

let azurite: Azurite;
let stores = 0;

beforeAll(async () => {
  azurite = await startAzurite();
});
afterAll(() => azurite.stop());

storeContract(() => {
  const env = {
    AzureWebJobsStorage: azurite.connectionString,
    STATEHOUSE_TABLES_PREFIX: `store${++stores}`,
    STATEHOUSE_TABLES_SHARDS: '3',
  };
  return Promise.all([openTablesStore(env), openTablesStore(env)]);
});
