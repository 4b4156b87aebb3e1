import { expect, test } from 'vitest';
import { bodyOf, expectRefusal } from '../../support/ironic-api/api.js';
import { holdStep, OLD_DATA, stepsOf, useSite } from '../../support/provisioning/site.js';

const site = useSite();

const DEPLOYED = ['manage', 'provide', 'active'];
const hold = [{ interface: 'deploy', step: 'hold' }];
const OPTIONS: Record<string, object> = {
  rescue: { rescue_password: 'open sesame' },
  service: { service_steps: hold },
};

test.concurrent.for([
  ['verifying', ['manage'], 'enroll'],
  ['inspecting', ['manage', 'inspect'], 'inspect failed'],
  ['inspect wait', ['manage', 'inspect'], 'inspect failed'],
  ['adopting', ['manage', 'adopt'], 'adopt failed'],
  ['cleaning', ['manage', 'provide'], 'clean failed'],
  ['clean wait', ['manage', 'provide'], 'clean failed'],
  ['clean hold', ['manage', 'clean'], 'clean failed', { clean_steps: hold }],
  ['deploying', DEPLOYED, 'deploy failed'],
  ['wait call-back', DEPLOYED, 'deploy failed'],
  ['deploy hold', DEPLOYED, 'deploy failed', { deploy_steps: [{ ...hold[0], priority: 50, args: {} }] }],
  ['deleting', [...DEPLOYED, 'deleted'], 'error'],
  ['rescuing', [...DEPLOYED, 'rescue'], 'rescue failed'],
  ['rescue wait', [...DEPLOYED, 'rescue'], 'rescue failed'],
  ['unrescuing', [...DEPLOYED, 'rescue', 'unrescue'], 'unrescue failed'],
  ['servicing', [...DEPLOYED, 'service'], 'service failed'],
  ['service wait', [...DEPLOYED, 'service'], 'service failed'],
  ['service hold', [...DEPLOYED, 'service'], 'service failed'],
] as [string, string[], string, object?][])(
  'scenario 10: abort is prompt in %s',
  async ([state, verbs, end, options]) => {
    const node = await site.fake();
    for (const verb of verbs.slice(0, -1)) await node.verb(verb, OPTIONS[verb]);
    if (state.endsWith('ing')) await node.set('/driver_info/fake_delay', 3600);
    if (state.includes('wait')) await node.set('/driver_info/fake_wait', end.split(' ')[0]);
    await node.take(verbs.at(-1)!, state, options ?? OPTIONS[verbs.at(-1)!]);

    await node.verb('abort');
    expect(await node.instance()).toMatchObject({
      state: end,
      hook: null,
      deadline: null,
      data: { maintenance: false, last_error: expect.stringContaining('was aborted by local') },
    });
  },
);

test.concurrent('scenario 10: an abort waits, visibly, for a step that must not be interrupted', async () => {
  const server = await site.server({
    deploy: 'direct',
    steps: [{ kind: 'clean', step: 'flash_firmware', priority: 100 }],
  });
  const flashing = holdStep(server, 'flash_firmware');
  await server.take('manage', 'manageable');
  await Promise.all([server.verb('provide'), flashing.reached]);
  await server.reach('clean wait');
  expect((await server.send('abort')).body.detail).toContain('must not be interrupted');

  await server.verb('abort');
  expect(await server.show()).toMatchObject({
    provision_state: 'clean wait',
    clean_step: { step: 'flash_firmware', abort_after: true },
    driver_internal_info: { cancel_requested_by: 'local' },
  });
  expect(server.bmc.power).toBe('On');
  flashing.open();
  expect((await server.reach('clean failed')).last_error).toContain('aborted by local');
  expect([stepsOf(server), server.bmc.power]).toEqual([['flash_firmware'], 'Off']);
  expect(server.disk().equals(OLD_DATA)).toBe(true);
});

test.concurrent('an abortable step is stopped at once, by powering off', async () => {
  const server = await site.server({ deploy: 'direct' });
  const writing = holdStep(server, 'write_image');
  await Promise.all([server.verb('active'), writing.reached]);
  await server.take('abort', 'deploy failed');
  expect([server.bmc.power, server.bmc.image]).toEqual(['Off', undefined]);
});

test.concurrent('an aborted installer is powered off, though a second deploy is begun and aborted first', async () => {
  const server = await site.server({ driverInfo: { redfish_connection_attempts: 100 } });
  await server.take('active', 'wait call-back');
  server.bmc.dead = 'drop';
  for (const verb of ['abort', 'active', 'abort']) await server.verb(verb);
  server.bmc.dead = false;
  await server.reach('deploy failed');
  expect([server.bmc.power, server.bmc.image]).toEqual(['Off', undefined]);
});

test.concurrent('a BMC that has moved can be followed in the middle of a deploy', async () => {
  const server = await site.server({ deploy: 'ramdisk' });
  const stuck = server.bmc.hold('insert');
  await Promise.all([server.verb('active'), stuck.reached]);
  const { UUID: uuid, SerialNumber: serial } = server.bmc.documents.get('/redfish/v1/Systems/1')!;
  const right = site.lab.add({ identity: { uuid, serial }, macs: server.bmc.macs });
  await server.set('/driver_info/redfish_address', right.address);
  await server.reach('active');
  expect(right.boots).toMatchObject([{ device: 'cdrom' }]);
});

test.concurrent('a stuck power request can be cancelled or replaced, and a busy node deleted in maintenance', async () => {
  const server = await site.server({ bmc: { power: 'On', quirks: ['soft-off-ignored'] } });
  bodyOf(await server.power('soft power off'), 202);
  expect(bodyOf(await server.send('cancel'))).toMatchObject({
    hook: null,
    data: { target_power_state: null },
  });
  expect((await server.send('cancel')).status).toBe(400);
  bodyOf(await server.power('soft power off'), 202);
  await site.api.power(server.uuid, 'power off');
  expect(server.bmc.power).toBe('Off');

  server.bmc.dead = 'hang';
  await server.verb('active');
  expectRefusal(await server.power('power on'), 409, 'deploying');
  expectRefusal(await site.api.delete(`nodes/${server.uuid}`), 409, 'in maintenance');
  bodyOf(await site.api.put(`nodes/${server.uuid}/maintenance`, {}), 202);
  bodyOf(await site.api.delete(`nodes/${server.uuid}`), 204);
});
