import { afterAll, expect, test } from 'vitest';
import { awaitRoles } from '../../infra/await-roles.js';
import { type Reply, startEndpoints } from '../support/machines/endpoint.js';

const endpoints = await startEndpoints();
afterAll(() => endpoints.close());

/** `statusAfter` gives the references' status by the number of refreshes. */
async function deploy(health: Reply, statusAfter: (refreshes: number) => string | number) {
  const azure = endpoints.add((_, earlier) => {
    const status = statusAfter(earlier.filter(({ method }) => method === 'POST').length);
    return typeof status === 'number'
      ? { status }
      : { body: { value: [{ properties: { status: 'Resolved' } }, { properties: { status } }] } };
  });
  const said: string[] = [];
  await awaitRoles({
    appUrl: endpoints.add(() => health).url,
    resourceUrl: azure.url,
    pauseMs: 1,
    token: async () => 't',
    say: (line) => said.push(line),
  });
  return { said, refreshes: azure.calls.filter(({ url }) => url.includes('/appsettings/refresh?')).length };
}

test('an app that is ready is deployed at once', async () => {
  expect(await deploy({ body: { status: 'ready' } }, () => 'Resolved')).toEqual({ said: [], refreshes: 0 });
});

test('a new app has its references read again until all are resolved', async () => {
  const { said, refreshes } = await deploy({ body: 'Your app is up' }, (count) =>
    count < 3 ? 'AccessToKeyVaultDenied' : 'Resolved',
  );
  expect([said.length, refreshes]).toEqual([1, 3]);
});

test.each([
  ['SecretNotFound', 'it still cannot'],
  [404, 'Azure answered 404'],
])('with %s the deployment goes on, and says what to do', async (status, cause) => {
  const { said } = await deploy({ status: 503 }, () => status);
  expect(said.at(-1)).toMatch(new RegExp(`${cause}.*azd deploy`));
});
