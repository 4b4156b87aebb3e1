import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderForTest, refusal, serviceForTest } from '../../support/host/service.js';

function appWith(code: string): string {
  const file = join(folderForTest(), 'app.mjs');
  const start = `import { registerStatehouse as register } from 'statehouse/functions';
    const get = (path) => ({ id: path, method: 'GET', path, answers: {}, handle() {} });
    const at = (cron, name = 'mine') => register({ features: [{ schedules: [{ name, cron, run() {} }] }] });`;
  writeFileSync(file, `${start}\n${code}`);
  return file;
}

test.each([
  ['register({ feature: [] })', 'Unrecognized key: "feature"'],
  ['register({ features: [{ machines: [] }] })', 'features.0.machines: must be a function'],
  ['register(); register()', 'Call registerStatehouse once'],
  ['missing()', 'app.mjs:4: missing is not defined'],
  ["register({ features: [{ api: [get('/api/machines/stats')] }] })", '/api/machines/:machine comes first'],
  ["register({ features: [{ api: [get('/v1/nodes')] }] })", 'GET /v1/nodes would never answer'],
  ["register({ features: [{ api: [get('/a/:id'), get('/a/count')] }] })", '/a/:id comes first'],
  ["at('*/5 * * * *')", '"mine" cannot run at "*/5 * * * *": it needs six fields'],
  ["at('0 0 0 30 2 *')", 'that time never comes'],
  ["at('0 0 0 * * *', 'sweep')", 'Give your schedule or function another name'],
])('%s stops the start, and says why', async (code, cause) => {
  expect(await refusal(['--data', folderForTest(), '--app', appWith(code)])).toContain(cause);
});

test('instances whose machine is left out at a start are waiting, not unknown', async () => {
  const service = await serviceForTest({ env: { STATEHOUSE_MACHINES: 'test/support/formats/machines.mjs' } });
  const { items } = (await service.get('/api/machines')).body;
  const { name } = items.find(({ managedBy }: any) => !managedBy);
  expect((await service.post(`/api/machines/${name}/instances`, { id: 'a' })).status).toBe(201);
  await service.restart({ STATEHOUSE_MACHINES: '' });
  const path = `/api/machines/${name}/instances/a`;
  for (const answer of [await service.get(path), await service.post(`${path}/events`, { event: 'x' })])
    expect(answer.body).toMatchObject({ status: 503, code: 'machine-not-loaded' });
  expect((await service.get('/api/machines/other/instances/a')).status).toBe(404);
});
