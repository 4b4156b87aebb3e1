import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Azurite, startAzurite } from '../support/azure/azurite.js';
import { cleanEnvironment, temporaryFolder } from '../support/host/process.js';

const run = promisify(execFile);
const CLIENT_ID = '11111111-2222-3333-4444-555555555555';
const folder = temporaryFolder();
const [certificate, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
let azurite: Azurite;

/** Stands in for the endpoint from which a function app gets its tokens. Azurite checks their claims. */
const tokenService = createServer((request, response) => {
  const query = new URL(request.url!, 'http://localhost').searchParams;
  if (query.get('client_id') !== CLIENT_ID)
    return void response.writeHead(400).end('{"message":"No such identity"}');
  const now = Math.floor(Date.now() / 1000);
  const claims = {
    aud: query.get('resource'),
    iss: 'https://sts.windows.net/t/',
    oid: CLIENT_ID,
    tid: CLIENT_ID,
    iat: now,
    nbf: now - 60,
    exp: now + 3600,
  };
  const parts = [{ alg: 'none' }, claims].map((part) =>
    Buffer.from(JSON.stringify(part)).toString('base64url'),
  );
  response.end(
    JSON.stringify({
      access_token: `${parts.join('.')}.x`,
      expires_on: `${claims.exp}`,
      token_type: 'Bearer',
    }),
  );
});

beforeAll(async () => {
  await run('openssl', [
    ...'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(
      ' ',
    ),
    ...['-keyout', key, '-out', certificate],
  ]);
  azurite = await startAzurite(['--oauth', 'basic', '--cert', certificate, '--key', key]);
  await once(tokenService.listen(0, '127.0.0.1'), 'listening');
});

afterAll(async () => {
  tokenService.close();
  await azurite.stop();
  rmSync(folder, { recursive: true });
});

const USE_TABLES = `
  import { openTablesStore } from '${new URL('../../dist/src/store/tables/index.js', import.meta.url)}';
  const store = await openTablesStore(process.env);
  const verdict = { requestId: 'r', at: 1, body: 'stored' };
  await store.publish({ machine: 'm', id: 'a', revision: 1, history: [], verdicts: [verdict] });
  console.log((await store.getVerdict('m', 'a', 'r')).body);`;

const USE_BLOBS = `
  import { filesInBlobs } from '${new URL('../../dist/src/store/files/blobs.js', import.meta.url)}';
  const files = filesInBlobs(process.env);
  await files.write('a/b.iso', [Buffer.from('linked')]);
  console.log(await (await fetch(await files.link('a/b.iso', Date.now() + 60_000))).text());`;

/** In a process of its own, since Node reads extra certificates only as it starts. */
function useStoreAs(clientId: string, script = USE_TABLES) {
  return run(process.execPath, ['--input-type=module', '--eval', script], {
    env: cleanEnvironment({
      NODE_EXTRA_CA_CERTS: certificate,
      IDENTITY_ENDPOINT: `http://127.0.0.1:${(tokenService.address() as AddressInfo).port}/token`,
      IDENTITY_HEADER: 'header',
      AzureWebJobsStorage: '',
      AzureWebJobsStorage__tableServiceUri: `${/TableEndpoint=([^;]+)/.exec(azurite.connectionString)![1]}/`,
      AzureWebJobsStorage__blobServiceUri: `${/BlobEndpoint=([^;]+)/.exec(azurite.connectionString)![1]}/`,
      AzureWebJobsStorage__clientId: clientId,
    }),
  });
}

test('the store reaches its tables with a managed identity, and no key', async () => {
  expect((await useStoreAs(CLIENT_ID)).stdout).toBe('stored\n');
});

test('it writes a blob and links to it likewise', async () => {
  expect((await useStoreAs(CLIENT_ID, USE_BLOBS)).stdout).toBe('linked\n');
});

test('an identity that gets no token is named as the cause', async () => {
  await expect(useStoreAs('another')).rejects.toThrow(/StoreUnavailableError: .*ManagedIdentityCredential/);
});
