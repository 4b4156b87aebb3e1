import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderForTest, refusal, serviceForTest } from '../../support/host/service.js';

const SDK = new URL('../../../node_modules/@azure/functions/dist/azure-functions.js', import.meta.url);

function appWith(code: string): string {
  const file = join(folderForTest(), 'app.mjs');
  writeFileSync(
    file,
    `import sdk from '${SDK}';
    import { registerStatehouse } from 'statehouse/functions';
    const { app } = sdk;
    registerStatehouse();
    ${code}`,
  );
  return file;
}

test("an app's own HTTP functions answer beside ours, as their routes, methods and keys say", async () => {
  const entry = appWith(`
    let greeting;
    app.hook.appStart(() => { greeting = 'Hello'; });
    app.hook.appTerminate(() => console.log('The app has ended'));
    app.http('hello', { handler: (request) => ({ body: greeting + ' ' + request.query.get('name'), cookies: [{ name: 'a', value: '1', httpOnly: true }, { name: 'b', value: '2' }] }) });
    app.post('orders', { route: 'shop/{id:int}/{action?}', handler: async (request) => ({ status: 201, jsonBody: { ...request.params, sent: await request.json() } }) });
    app.get('rest', { route: 'shop/{*path}', authLevel: 'function', handler: (request) => ({ body: request.params.path }) });
    app.get('broken', () => { throw new Error('A private cause'); });`);
  const service = await serviceForTest({
    entry,
    env: { STATEHOUSE_FUNCTION_KEY: 'k3y', STATEHOUSE_CREDENTIALS: 'a:operator:secret' },
  });
  const hello = await service.get('/Hello?name=Kim');
  expect([hello.text, hello.headers.getSetCookie()]).toEqual(['Hello Kim', ['a=1; HttpOnly', 'b=2']]);
  expect(await service.post('/shop/12/', { a: 1 })).toMatchObject({
    status: 201,
    body: { id: '12', sent: { a: 1 } },
  });
  expect((await service.post('/shop/12/gift%20wrap', {})).body.action).toBe('gift wrap');
  expect((await service.post('/shop/12', 'x'.repeat(2 ** 20 + 1))).status).toBe(413);
  expect((await service.get('/shop/a/b?code=wrong')).status).toBe(401);
  expect((await service.get('/shop/a/b', { 'x-functions-key': 'k3y' })).text).toBe('a/b');
  expect(await service.get('/broken')).toMatchObject({
    status: 500,
    text: expect.not.stringContaining('private'),
  });

  const operator = { authorization: 'Bearer secret' };
  expect((await service.post('/shop/twelve', {}, operator)).body.code).toBe('no-route');
  expect([
    (await service.get('/api/machines')).status,
    (await service.get('/api/machines', operator)).status,
  ]).toEqual([401, 200]);
  await service.process().end('SIGTERM');
  expect(service.logs()).toContain('The app has ended');
});

test.each([
  ["app.get('a', { authLevel: 'function', handler() {} })", 'Set STATEHOUSE_FUNCTION_KEY'],
  ["app.get('a', { route: 'a/{id:regex(x)}', handler() {} })", 'does not support "{id:regex(x)}"'],
  ["app.get('a', { route: 'Admin/users', handler() {} })", 'Azure keeps /admin and /runtime'],
  ["app.get('zzz', () => {})", 'Azure would never call it'],
  ["app.get('a', { route: '{*all}', handler() {} })", 'exactly one HTTP trigger'],
])('%s stops the start', async (code, cause) => {
  expect(await refusal(['--data', folderForTest(), '--app', appWith(code)])).toContain(cause);
});
