import { expect, test } from 'vitest';
import { add, bodyOf, expectRefusal } from '../../support/ironic-api/api.js';
import { BOOT_ISO, holdStep, OLD_DATA, useSite } from '../../support/provisioning/site.js';

// Faults that operators of other provisioning services have reported. Those about restarts are in
// restarts.test.ts, and those about timing are in test/simulation/timing.

const site = useSite();

test.concurrent('scenario 6: five copies of the last heartbeat, among edits, finish the deploy once', async () => {
  const server = await site.server();
  await server.take('active', 'wait call-back');
  const installer = server.installer();
  await installer.lookup();
  const edit = (index: number) => site.api.patch(`nodes/${server.uuid}`, [add(`/extra/key${index}`, index)]);
  const [statuses] = await Promise.all([
    Promise.all([1, 2, 3, 4, 5].map(() => installer.report('end'))),
    ...[1, 2, 3, 4, 5].map(edit),
  ]);
  expect(statuses).toEqual([202, 202, 202, 202, 202]);
  await server.reach('active');
  expect(await installer.report('end'), 'a late repeat').toBe(202);
  expect(await server.states()).toEqual(['available', 'deploying', 'wait call-back', 'deploying', 'active']);
  expect(server.boots()).toEqual(['cdrom', 'disk']);
});

test.concurrent('scenario 11: a node whose inspection was aborted can be powered off and deleted', async () => {
  const server = await site.server({ state: 'enroll', bmc: { power: 'On' } });
  await server.take('manage', 'manageable');
  const reading = server.bmc.hold('any');
  await Promise.all([server.verb('inspect'), reading.reached]);
  expect((await server.take('abort', 'inspect failed')).last_error).toMatch(
    /^Inspection was aborted by local/,
  );
  bodyOf(await server.power('power off'), 202);
  expect(await site.api.settled(server.uuid)).toMatchObject({ power_state: 'power off', last_error: null });
  bodyOf(await site.api.delete(`nodes/${server.uuid}`), 204);
});

const DEPLOYED = ['manage', 'provide', 'active'];
const OPTIONS: Record<string, object> = {
  rescue: { rescue_password: 'open sesame' },
  service: { service_steps: [{ interface: 'bios', step: 'factory_reset' }] },
};
test.concurrent.for([
  ['verify', ['manage'], 'enroll', 'Verification', 'manage', 'manageable'],
  ['inspect', ['manage', 'inspect'], 'inspect failed', 'Inspection', 'manage', 'manageable'],
  ['adopt', ['manage', 'adopt'], 'adopt failed', 'Adoption', 'adopt', 'active'],
  ['clean', ['manage', 'provide'], 'clean failed', 'Cleaning', 'manage', 'manageable'],
  ['deploy', DEPLOYED, 'deploy failed', 'Deployment', 'active', 'active'],
  ['undeploy', [...DEPLOYED, 'deleted'], 'error', 'Undeployment', 'deleted', 'available'],
  ['rescue', [...DEPLOYED, 'rescue'], 'rescue failed', 'Rescue', 'unrescue', 'active'],
  [
    'unrescue',
    [...DEPLOYED, 'rescue', 'unrescue'],
    'unrescue failed',
    'Leaving rescue',
    'unrescue',
    'active',
  ],
  ['service', [...DEPLOYED, 'service'], 'service failed', 'Servicing', 'abort', 'active'],
] as const)(
  'scenario 11: a failed %s names itself and has a way out',
  async ([kind, verbs, state, name, exit, end]) => {
    const node = await site.fake({ fake_fail: kind });
    for (const verb of verbs) await node.verb(verb, OPTIONS[verb]);
    expect((await node.reach(state)).last_error).toMatch(new RegExp(`^${name} failed`));
    await node.set('/driver_info', {});
    expect((await node.take(exit, end)).target_provision_state).toBeNull();
  },
);

test.concurrent('scenario 12: a node whose erase failed cannot be deployed until one succeeds', async () => {
  const server = await site.server({ deploy: 'direct' });
  await server.take('active', 'active');
  server.agent.beforeStep = () => Promise.reject(new Error('The drive is frozen'));
  expect(await server.take('deleted', 'clean failed')).toMatchObject({
    last_error: expect.stringMatching(/erase_devices_metadata.*The drive is frozen/),
    maintenance: true,
    fault: 'clean failure',
    driver_internal_info: { last_cleaning: { result: 'failed' } },
  });
  await server.take('manage', 'manageable');
  expectRefusal(await server.ask('active'), 400, 'manageable');

  await server.set('/automated_clean', false);
  expect((await server.take('provide', 'clean failed')).last_error).toContain('cannot be skipped');
  await server.take('manage', 'manageable');
  await server.take('adopt', 'active');
  await server.send('set_maintenance', { maintenance: false });
  expectRefusal(await server.ask('rebuild'), 400, 'its last cleaning failed');

  await server.set('/automated_clean', true);
  server.agent.beforeStep = undefined;
  await server.take('deleted', 'available');
  expect(server.disk().equals(Buffer.alloc(OLD_DATA.length))).toBe(true);
  await server.set('/instance_info', site.image);
  await server.take('active', 'active');
});

test.concurrent('scenario 12: skipped cleaning is reported as skipped', async () => {
  const server = await site.server({ deploy: 'direct', state: 'enroll', fields: { automated_clean: false } });
  await server.take('manage', 'manageable');
  const { driver_internal_info } = await server.take('provide', 'available');
  expect(driver_internal_info.last_cleaning).toMatchObject({
    result: 'skipped',
    reason: 'automated cleaning is turned off',
  });
  expect((await server.history()).at(-1).note).toContain('skipped and nothing was erased');
  expect(server.writes()).toEqual([]);
});

test.concurrent('scenario 16: the ISO stays until the installer ends, and the next boot is from disk', async () => {
  const server = await site.server();
  await server.take('active', 'wait call-back');
  const installer = server.installer();
  await installer.lookup();
  expect(await installer.report('start')).toBe(202);
  expect([(await server.show()).provision_state, server.bmc.image]).toEqual(['wait call-back', BOOT_ISO]);

  await installer.report('end');
  await server.reach('active');
  await site.api.power(server.uuid, 'rebooting');
  expect([server.bmc.image, server.boots()]).toEqual([undefined, ['cdrom', 'disk', 'disk']]);
});

test.concurrent("scenario 17: the history has each attempt's steps, times, requester and the BMC's message", async () => {
  const boot_iso = `${BOOT_ISO}?sig=a-signature`;
  const server = await site.server({ deploy: 'ramdisk', instanceInfo: { boot_iso } });
  const clear = server.bmc.fail('insert', { status: 400, message: `Cannot mount ${boot_iso}` });
  await server.take('active', 'deploy failed');
  clear();
  await server.take('active', 'active');

  const history = (await server.history()).filter(({ event }) => !['create', 'patch'].includes(event));
  expect(history.map(({ event, by, note, error }) => error ?? note ?? `${event} by ${by}`)).toEqual([
    'deploy by local',
    'Done: check the server and its BMC',
    'Done: power off',
    expect.stringMatching(
      /^Deployment failed at the step "attach instance_info.boot_iso": .*Cannot mount http/,
    ),
    'Done: power off',
    'Done: eject the ISO',
    'deploy by local',
    'Done: check the server and its BMC',
    'Done: power off',
    'Done: attach instance_info.boot_iso',
    'Done: set every boot to cdrom',
    'Done: power on',
    'done by hook:work',
  ]);
  const times = history.map(({ at }) => Date.parse(at));
  expect(times).toEqual(times.toSorted((one, other) => one - other));
  const inIronic = (await site.api.get(`nodes/${server.uuid}/history?detail=true`)).text;
  expect(inIronic).toContain('Cannot mount');
  expect(inIronic + JSON.stringify(history)).not.toMatch(/a-signature|emulated-secret/);
});

test.concurrent('scenario 20: a deploy that is asked for twice runs once', async () => {
  const server = await site.server({ deploy: 'direct' });
  const writing = holdStep(server, 'write_image');
  const statuses = (await Promise.all([server.ask('active'), server.ask('active')])).map(
    ({ status }) => status,
  );
  expect(statuses.filter((status) => status === 202)).toHaveLength(1);
  await writing.reached;
  expect([400, 409]).toContain((await server.ask('active')).status);

  writing.open();
  await server.reach('active');
  await site.api.power(server.uuid, 'rebooting');
  expect(server.boots()).toEqual(['cdrom', 'disk', 'disk']);
  expect((await server.history()).filter(({ event }) => event === 'deploy')).toHaveLength(1);
});
