import { join } from 'node:path';
import { describe, onTestFinished } from 'vitest';
import { openSqliteStore } from '../../../src/store/sqlite/index.js';
import { MemoryStore } from '../../simulation/memory-store.js';
import { folderForTest } from '../../support/host/service.js';
import { storeContract } from '../../support/store/contract.js';

describe('SQLite', () =>
  storeContract(async () => {
    const file = join(folderForTest(), 'store.db');
    const pair = await Promise.all([openSqliteStore(file), openSqliteStore(file)]);
    for (const store of pair) onTestFinished(() => store.close());
    return pair;
  }));

describe("the simulation's store", () =>
  storeContract(async () => {
    const store = new MemoryStore();
    return [store, store];
  }));
