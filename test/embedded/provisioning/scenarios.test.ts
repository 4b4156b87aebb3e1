import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { add, bodyOf, expectRefusal } from '../../support/ironic-api/api.js';
import { BOOT_ISO, holdStep, OLD_DATA, passing, useSite } from '../../support/provisioning/site.js';
import { eventually } from '../../support/service.js';

// Faults that operators of other provisioning services have reported. Those about restarts, power sync
// and the fleet limit are in the files for those topics.

const site = useSite();

test.concurrent('scenario 3: a stalled copy of a power-off does not power the server off later', async () => {
  const server = await site.server({ deploy: 'ramdisk', state: 'enroll', bmc: { power: 'On' } });
  await server.take('manage', 'manageable');
  // The first copy has read "On" and stalls before its write.
  const stalled = server.bmc.hold(({ path }) => path.endsWith('/Systems/1'), 'after');
  bodyOf(await server.power('power off'), 202);
  await stalled.reached;
  await server.set('/driver_info/redfish_auth_type', 'basic');
  await server.until((node) => expect(node.power_state).toBe('power off'));
  await server.take('provide', 'available');
  await server.take('active', 'active');

  const before = [server.writes(), (await server.instance()).version];
  stalled.release();
  await sleep(1500);
  expect([server.writes(), (await server.instance()).version]).toEqual(before);
  expect(server.bmc.power).toBe('On');
});

test.concurrent('scenario 5: a BMC that never answers blocks neither correcting nor deleting its node', async () => {
  const [corrected, deleted] = await Promise.all([
    site.server({ state: 'enroll' }),
    site.server({ state: 'enroll' }),
  ]);
  const stuck = [corrected.bmc.hold('any'), deleted.bmc.hold('any')];
  await Promise.all([
    corrected.verb('manage'),
    deleted.verb('manage'),
    ...stuck.map(({ reached }) => reached),
  ]);

  await corrected.set('/driver_info', site.lab.add({ power: 'On' }).driverInfo);
  const settled = await corrected.reach('manageable');
  expect(settled.power_state).toBe('power on');
  await deleted.take('abort', 'enroll');
  bodyOf(await site.api.delete(`nodes/${deleted.uuid}`), 204);

  for (const held of stuck) held.release();
  await sleep(1500);
  expect(await corrected.show()).toEqual(settled);
  expect((await site.api.get(`nodes/${deleted.uuid}`)).status).toBe(404);
});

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

test.concurrent('scenario 8: slow work on the BMC does not count against the callback timeout', async () => {
  const server = await site.server({ deploy: 'ramdisk', driverInfo: { deploy_callback_timeout: 0.5 } });
  const finish = server.bmc.holdPower();
  await server.verb('active');
  await eventually(() => expect(server.bmc.power).toBe('PoweringOn'));
  await passing(Date.now() + 1000);
  finish();
  await server.reach('active');
});

test.concurrent('scenario 8: heartbeats outlast the timeout, until the overall limit', async () => {
  const server = await site.server({ driverInfo: { deploy_callback_timeout: 6, overall_wait_timeout: 18 } });
  await server.take('active', 'wait call-back');
  const installer = server.installer();
  await installer.lookup();
  while ((await installer.beat()) === 202) await sleep(250);
  expect((await server.reach('deploy failed')).last_error).toContain('Timed out after 18s');
});

test.concurrent("scenario 9: one node's longer timeout is its own", async () => {
  const ramdisk = (driverInfo: object) =>
    site.server({ deploy: 'ramdisk', bmc: { power: 'On' }, driverInfo });
  const slow = await ramdisk({ power_state_change_timeout: 3600 });
  const hasty = await ramdisk({ power_state_change_timeout: 1 });
  const dead = await ramdisk({});
  dead.bmc.dead = 'drop';
  const finish = slow.bmc.holdPower();
  hasty.bmc.holdPower();
  for (const server of [slow, hasty, dead]) await server.verb('active');

  await hasty.until((node) => expect(node.last_error).toMatch(/"power off".*Timed out after 1 s/));
  expect((await dead.reach('deploy failed')).last_error).toMatch(/BMC is unreachable.*tried 5 times/);
  finish();
  await slow.reach('active');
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

test.concurrent('scenario 13: power is reported only once the BMC says so', async () => {
  const server = await site.server({ state: 'enroll', bmc: { power: 'On' } });
  await server.take('manage', 'manageable');
  const finish = server.bmc.holdPower();
  bodyOf(await server.power('power off'), 202);
  await eventually(() => expect(server.bmc.power).toBe('PoweringOff'));
  const seen = server.bmc.requests.length;
  await eventually(() => expect(server.bmc.requests.length).toBeGreaterThan(seen + 2));
  expect(await server.show()).toMatchObject({ power_state: 'power on', target_power_state: 'power off' });
  finish();
  expect((await site.api.settled(server.uuid)).power_state).toBe('power off');
});

test.concurrent('scenario 14: a soft power-off that fails says so, and is never forced', async () => {
  const server = await site.server({ bmc: { power: 'On', quirks: ['soft-off-ignored'] } });
  bodyOf(await server.power('soft power off', { timeout: 1 }), 202);
  expect((await site.api.settled(server.uuid)).last_error).toMatch(
    /^Failed to soft power off: Timed out after 1 s/,
  );

  server.bmc.fail('soft-off', { status: 400, message: 'The OS does not answer.' });
  bodyOf(await server.power('soft power off'), 202);
  expect((await site.api.settled(server.uuid)).last_error).toMatch(
    /^Failed to soft power off.*The OS does not answer/,
  );
  expect([server.bmc.power, server.writes()]).toEqual(['On', ['soft-off', 'soft-off']]);

  await site.api.power(server.uuid, 'power off');
  expect(await server.show()).toMatchObject({ power_state: 'power off', last_error: null });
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
    'Done: check that the BMC can boot an ISO',
    'Done: power off',
    expect.stringMatching(
      /^Deployment failed at the step "attach instance_info.boot_iso": .*Cannot mount http/,
    ),
    'Done: power off',
    'Done: eject the ISO',
    'deploy by local',
    'Done: check that the BMC can boot an ISO',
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
