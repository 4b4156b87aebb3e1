import { TableClient } from '@azure/data-tables';
import { TABLES_MIGRATIONS } from '../migrations/tables.js';
import { type MigrationOptions, migrateTables } from '../migrations/tables-runner.js';
import type { Store } from '../store.js';
import { DescriptionRow } from './description.js';
import { formatLease } from './format-lease.js';
import { tablesIndex } from './instances.js';
import { managedIdentity } from './managed-identity.js';
import { tablesRecords } from './records.js';
import { readTablesSettings, type TablesSettings } from './settings.js';
import { Table } from './table.js';

// The SDK's own pauses start at a second, which is long for an entity to wait.
const retryOptions = { maxRetries: 3, retryDelayInMs: 100, maxRetryDelayInMs: 2000 };

/**
 * Opens the store in Azure Tables, and creates or migrates its two tables if need be.
 * While a migration is unfinished it throws, and each further call takes the migration further.
 */
export async function openTablesStore(
  env: NodeJS.ProcessEnv,
  { migrations = TABLES_MIGRATIONS, pageSize = 100, now = () => Date.now() }: Partial<MigrationOptions> = {},
): Promise<Store> {
  const settings = readTablesSettings(env);
  const connect = await connector(settings.access);
  const index = new Table(connect(`${settings.prefix}Index`));
  const records = new Table(connect(`${settings.prefix}Records`));
  const description = new DescriptionRow(index, 1 + migrations.length);

  await index.create();
  const checkedAt = now();
  const found = await description.readOrCreate(settings.shards);
  // Only now, so that nothing is added to the tables of a newer release.
  await records.create();
  await migrateTables({ index, records, description }, found, { migrations, pageSize, now });

  const lease = formatLease(description, checkedAt, now);
  return {
    ...tablesIndex(index.guardedBy(lease), found.value.storeId, found.value.shards),
    ...tablesRecords(records.guardedBy(lease)),
    async ping() {
      await description.read();
    },
    async close() {},
  };
}

async function connector(access: TablesSettings['access']): Promise<(table: string) => TableClient> {
  if ('endpoint' in access) {
    const credential = await managedIdentity(access.clientId);
    return (table) => new TableClient(access.endpoint, table, credential, { retryOptions });
  }
  return (table) => {
    try {
      // Plain HTTP is used only if the connection string asks for it, as Azurite's does.
      const options = { retryOptions, allowInsecureConnection: true };
      return TableClient.fromConnectionString(access.connectionString, table, options);
    } catch {
      // The SDK's error can quote the string, and so the account's key.
      throw new Error('The storage connection string is malformed, or names no table endpoint.');
    }
  };
}
