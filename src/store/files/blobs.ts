import { Readable } from 'node:stream';
import type { BlobServiceClient, BlockBlobClient, ContainerClient } from '@azure/storage-blob';
import { managedIdentity } from '../tables/managed-identity.js';
import { readTablesSettings } from '../tables/settings.js';
import type { Files } from './files.js';

const BLOCK_BYTES = 4 * 1024 * 1024;
const BLOCKS_AT_ONCE = 3;
/** Azure refuses a key that is delegated for more than seven days. */
const LONGEST_LINK_MS = 6 * 86_400_000;
/** What is signed differs by version, and Azurite cannot check the SDK's newest. */
const SAS_VERSION = '2024-11-04';
const CLOCK_MARGIN_MS = 15 * 60_000;

interface Account {
  readonly service: BlobServiceClient;
  readonly container: ContainerClient;
  readonly hasKey: boolean;
}

/** In the storage account that holds the tables. The SDK is slow to load, so that waits for the first use. */
export function filesInBlobs(env: NodeJS.ProcessEnv): Files {
  let opened: Account | undefined;
  const account = async (): Promise<Account> => (opened ??= await openAccount(env));
  const blob = async (name: string): Promise<BlockBlobClient> =>
    (await account()).container.getBlockBlobClient(name);
  return {
    async write(name, content): Promise<void> {
      await (await blob(name)).uploadStream(Readable.from(content), BLOCK_BYTES, BLOCKS_AT_ONCE);
    },
    async size(name): Promise<number | undefined> {
      const file = await blob(name);
      return (await file.exists()) ? (await file.getProperties()).contentLength : undefined;
    },
    async *read(name, offset, length): AsyncIterable<Uint8Array> {
      if (length === 0) return;
      const { readableStreamBody } = await (await blob(name)).download(offset, length);
      yield* readableStreamBody as AsyncIterable<Buffer>;
    },
    async delete(name): Promise<void> {
      await (await blob(name)).deleteIfExists();
    },
    async link(name, expiresAt): Promise<string> {
      const { BlobSASPermissions } = await import('@azure/storage-blob');
      const [{ service, hasKey }, file] = [await account(), await blob(name)];
      const expiresOn = new Date(Math.min(expiresAt, Date.now() + LONGEST_LINK_MS));
      const grant = { permissions: BlobSASPermissions.parse('r'), expiresOn, version: SAS_VERSION };
      if (hasKey) return file.generateSasUrl(grant);
      const key = await service.getUserDelegationKey(new Date(Date.now() - CLOCK_MARGIN_MS), expiresOn);
      return file.generateUserDelegationSasUrl(grant, key);
    },
  };
}

async function openAccount(env: NodeJS.ProcessEnv): Promise<Account> {
  const { BlobServiceClient } = await import('@azure/storage-blob');
  const { access, prefix } = readTablesSettings(env);
  let service: BlobServiceClient;
  if ('endpoint' in access) {
    const credential = await managedIdentity(access.clientId);
    const own = env.STATEHOUSE_TABLES_ENDPOINT?.trim()
      ? undefined
      : env.AzureWebJobsStorage__blobServiceUri?.trim();
    service = new BlobServiceClient(own || access.endpoint.replace('.table.', '.blob.'), credential);
  } else service = BlobServiceClient.fromConnectionString(access.connectionString);
  const container = service.getContainerClient(`${prefix.toLowerCase()}-files`);
  await container.createIfNotExists();
  return { service, container, hasKey: 'connectionString' in access };
}
