import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderForTest, refusal } from '../../support/host/service.js';
import { ticket } from '../../support/machines/samples.js';
import { type Service, startService } from '../../support/service.js';

const AUDIENCE = 'api://statehouse';
const [keys, otherKeys] = await Promise.all([generateKeyPair('RS256'), generateKeyPair('RS256')]);
const jwk = { ...(await exportJWK(keys.publicKey)), kid: 'one' };

// As Entra ID has them: two issuers for one tenant, one with a slash at its end, and keys that name no algorithm.
const asked: string[] = [];
const server = createServer(({ url = '' }, response) => {
  asked.push(url);
  const issuer = origin + url.replace('.well-known/openid-configuration', '').replace('v2.0/', 'v2.0');
  const body = url === '/keys' ? { keys: [jwk] } : { issuer, jwks_uri: `${origin}/keys` };
  response.writeHead(url.startsWith('/away') ? 500 : 200).end(JSON.stringify(body));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

let service: Service;
beforeAll(async () => {
  service = await startService({
    env: {
      STATEHOUSE_OIDC_ISSUER: `${origin}/tenant/v2.0, ${origin}/tenant/, ${origin}/away`,
      STATEHOUSE_OIDC_AUDIENCE: `${AUDIENCE},1234`,
    },
  });
});
afterAll(() => Promise.all([service?.stop(), server.close()]));

const seconds = (fromNow: number) => Math.floor(Date.now() / 1000) + fromNow;
const claims = (changes = {}) => ({
  iss: `${origin}/tenant/v2.0`,
  aud: AUDIENCE,
  sub: 'a1b2',
  exp: seconds(600),
  roles: ['operator'],
  ...changes,
});
const signed = (changes = {}, key: any = keys.privateKey, alg = 'RS256') =>
  new SignJWT(claims(changes)).setProtectedHeader({ alg, kid: 'one' }).sign(key);
const bearer = async (token: string | Promise<string>) => ({ authorization: `Bearer ${await token}` });

test("a token's roles count, each for its own machines, and the history has its user's name", async () => {
  for (const name of ['a', 'b', 'c'])
    expect((await service.put(`/api/machines/${name}`, ticket, await bearer(signed()))).status).toBe(201);
  const mixed = await bearer(
    signed({
      iss: `${origin}/tenant/`,
      aud: '1234',
      upn: 'kim@example.com',
      roles: ['Operator/a', 'sender/b', 'Files.Read'],
    }),
  );
  const statusOf = async (method, path, body?) =>
    (await service.request(method, `/api/machines/${path}`, body, mixed)).status;
  expect(
    await Promise.all(['a', 'b', 'c'].map((name) => statusOf('POST', `${name}/instances`, { id: 'x' }))),
  ).toEqual([201, 201, 403]);
  expect(
    await Promise.all(['a', 'b'].map((name) => statusOf('POST', `${name}/instances`, { state: 'waiting' }))),
  ).toEqual([201, 403]);
  expect((await service.get('/api/machines/b/instances/x/history', mixed)).body.items[0].by).toBe(
    'kim@example.com',
  );
  expect(await Promise.all(['a', 'b'].map((name) => statusOf('DELETE', `${name}/instances/x`)))).toEqual([
    200, 403,
  ]);
  expect((await service.get('/api/machines', mixed)).body.items.map(({ name }) => name)).toEqual(['a', 'b']);
});

test.each([
  ['has expired', () => signed({ exp: seconds(-120) }), 'expired'],
  ['never expires', () => signed({ exp: undefined }), '"exp"'],
  ['is not valid yet', () => signed({ nbf: seconds(600) }), '"nbf"'],
  ['is for another audience', () => signed({ aud: 'api://other' }), 'STATEHOUSE_OIDC_AUDIENCE'],
  ['is from another issuer', () => signed({ iss: `${origin}/stranger` }), 'STATEHOUSE_OIDC_ISSUER'],
  ['has another key', () => signed({}, otherKeys.privateKey), 'signature'],
  [
    'is signed with the public key as a password',
    () => signed({}, Buffer.from(jwk.n!), 'HS256'),
    'signature',
  ],
  ['is not signed', () => new UnsecuredJWT(claims()).encode(), 'signature'],
  ['is no token', () => 'a.b.c', 'not accepted'],
])('a token that %s gets 401', async (_, token, cause) => {
  const { body } = await service.get('/api/machines', await bearer(token()));
  expect(body).toMatchObject({ status: 401, detail: expect.stringContaining(cause) });
  expect(asked.join()).not.toContain('stranger');
});

test('no credentials get 401, no role 403, and an issuer that is away 503', async () => {
  expect((await service.get('/api/machines')).status).toBe(401);
  expect(
    (await service.get('/api/machines', await bearer(signed({ roles: undefined })))).body.detail,
  ).toContain("none of Statehouse's roles");
  const away = await bearer(signed({ iss: `${origin}/away` }));
  expect([
    (await service.get('/api/machines', away)).status,
    (await service.get('/health', away)).status,
  ]).toEqual([503, 200]);
});

test('the roles may be in a nested claim', async () => {
  await service.restart({ STATEHOUSE_OIDC_ROLES_CLAIM: 'realm_access.roles' });
  const statusOf = async (changes) =>
    (await service.get('/api/machines', await bearer(signed(changes)))).status;
  expect([await statusOf({}), await statusOf({ realm_access: { roles: ['reader'] } })]).toEqual([403, 200]);
});

test.each([
  [{ STATEHOUSE_OIDC_ISSUER: 'https://login.example' }, 'STATEHOUSE_OIDC_AUDIENCE'],
  [{ STATEHOUSE_OIDC_ISSUER: 'http://login.example', STATEHOUSE_OIDC_AUDIENCE: 'a' }, 'must be an https URL'],
  [{ STATEHOUSE_CREDENTIALS: 'shop:sender/:secret' }, 'sender/order/invoice'],
])('%j stops the start', async (env, cause) => {
  expect(await refusal(['--data', folderForTest()], env)).toContain(cause);
});
