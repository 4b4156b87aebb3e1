import { z } from 'zod';

export interface TablesSettings {
  access: { connectionString: string } | { endpoint: string; clientId?: string };
  prefix: string;
  /** Used when the tables are first made. After that, the number stored in them applies. */
  shards: number;
}

/** A blank setting counts as unset, as it does for the Functions host. */
function optional<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> {
  return z.preprocess((text) => String(text ?? '').trim() || undefined, schema.optional());
}

const text = optional(z.string());
const httpsUrl = optional(z.url({ protocol: /^https$/, error: 'must be an https address' }));
const shardsError = 'must be a whole number from 1 to 64';

const tablesVariables = z.object({
  STATEHOUSE_TABLES_CONNECTION_STRING: text,
  STATEHOUSE_TABLES_ENDPOINT: httpsUrl,
  STATEHOUSE_TABLES_CLIENT_ID: text,
  STATEHOUSE_TABLES_PREFIX: optional(
    z.string().regex(/^[a-z][a-z\d]{0,49}$/i, 'must be up to 50 letters and digits, starting with a letter'),
  ),
  STATEHOUSE_TABLES_SHARDS: optional(
    z.coerce.number(shardsError).int(shardsError).min(1, shardsError).max(64, shardsError),
  ),
  AzureWebJobsStorage: text,
  AzureWebJobsStorage__tableServiceUri: text,
  AzureWebJobsStorage__accountName: text,
  AzureWebJobsStorage__clientId: text,
});

export function readTablesSettings(env: NodeJS.ProcessEnv): TablesSettings {
  const parsed = tablesVariables.safeParse(env);
  if (!parsed.success) {
    throw new Error(
      parsed.error.issues.map(({ path, message }) => `${path.join('.')} ${message}.`).join(' '),
    );
  }
  return {
    access: chooseAccess(parsed.data),
    prefix: parsed.data.STATEHOUSE_TABLES_PREFIX ?? 'Statehouse',
    shards: parsed.data.STATEHOUSE_TABLES_SHARDS ?? 8,
  };
}

function chooseAccess(set: z.output<typeof tablesVariables>): TablesSettings['access'] {
  const clientId = set.STATEHOUSE_TABLES_CLIENT_ID ?? set.AzureWebJobsStorage__clientId;
  const account = set.AzureWebJobsStorage__accountName;
  if (set.STATEHOUSE_TABLES_CONNECTION_STRING && set.STATEHOUSE_TABLES_ENDPOINT) {
    throw new Error('Set STATEHOUSE_TABLES_CONNECTION_STRING or STATEHOUSE_TABLES_ENDPOINT, not both.');
  }
  if (set.STATEHOUSE_TABLES_ENDPOINT) return { endpoint: set.STATEHOUSE_TABLES_ENDPOINT, clientId };
  const connectionString = set.STATEHOUSE_TABLES_CONNECTION_STRING ?? set.AzureWebJobsStorage;
  if (connectionString) return { connectionString };
  const endpoint =
    set.AzureWebJobsStorage__tableServiceUri ?? (account && `https://${account}.table.core.windows.net`);
  if (endpoint) return { endpoint, clientId };
  throw new Error(
    'No storage account is set. Set AzureWebJobsStorage to a connection string, or ' +
      'AzureWebJobsStorage__accountName to use a managed identity.',
  );
}
