import { cpSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startFixtureSite } from '../../fixtures/site.js';
import { temporaryFolder } from '../../support/host/process.js';
import { add, bodyOf, expectRefusal, ironicApi } from '../../support/ironic-api/api.js';
import { eventually } from '../../support/service.js';

async function opened(STATEHOUSE_AUDIT_SCHEDULE: string) {
  const data = temporaryFolder();
  cpSync(new URL('../../fixtures/format-1-servers', import.meta.url), data, { recursive: true });
  const site = await startFixtureSite(data, {
    STATEHOUSE_AUDIT_SCHEDULE,
    STATEHOUSE_POWER_SYNC_INTERVAL: '0',
  });
  onTestFinished(site.stop);
  return { ...site, api: ironicApi(site.engine.url) };
}

test('the nodes of 0.1.0 are safe from the first request, before any audit', async () => {
  const { api, bmc } = await opened('0 0 0 29 2 *');
  expect((await api.allocate({ resource_class: 'not-erased' })).state).toBe('error');
  expect((await api.allocate({ resource_class: 'never-deployed' })).state).toBe('active');
  expectRefusal(await api.provision('provided-again', 'active'), 400, /state "manageable"/);

  await api.drive('twin', 'active');
  expect((await api.show('nodes/twin')).last_error).toMatch(/Node running .*"active", is the same server/);
  expect(bmc.writes).toEqual([]);
  bodyOf(await api.patch('nodes/running', [add('/protected', false)]));
  expectRefusal(await api.provision('running', 'deleted'), 400, /could not be erased afterwards/);
});

test('the audit withdraws unerased nodes, and gives duplicates a problem until one is gone', async () => {
  const { api, http } = await opened('* * * * * *');
  const troubled = async (): Promise<any[]> =>
    bodyOf(await http.get('/api/machines/ironic-node/instances?problem=true')).items;
  await eventually(async () =>
    expect(
      Object.fromEntries((await api.all('nodes')).map((node) => [node.name, node.provision_state])),
    ).toEqual({
      ...{ twin: 'available', running: 'active', 'never-deployed': 'available', 'cleaning-off': 'available' },
      ...{ 'not-erased': 'manageable', 'provided-again': 'manageable' },
    }),
  );
  await eventually(async () =>
    expect(await troubled()).toMatchObject([
      {
        data: { name: 'twin' },
        problem: { kind: 'reported', cause: expect.stringContaining('Node running') },
      },
      { data: { name: 'running' }, problem: { cause: expect.stringContaining('Node twin') } },
    ]),
  );
  const retried = await http.post(`/api/machines/ironic-node/instances/${(await troubled())[0].id}/retry`);
  expect([retried.status, retried.body.detail]).toEqual([409, expect.stringContaining('no work to retry')]);

  bodyOf(await api.patch('nodes/twin', [add('/description', 'the spare')]));
  bodyOf(await api.delete('nodes/twin'), 204);
  await eventually(async () => expect(await troubled()).toEqual([]));
});
