import { expect, test } from 'vitest';
import { BOOT_ISO, IMAGE, OLD_DATA, passing, stepsOf, useSite } from '../../support/provisioning/site.js';
import { eventually } from '../../support/service.js';

const site = useSite({ STATEHOUSE_MAX_CONCURRENT_CLEANS: '1' });

test.concurrent('an installer takes a server from enroll to active', async () => {
  const server = await site.server({ state: 'enroll' });
  expect(await server.take('manage', 'manageable')).toMatchObject({
    power_state: 'power off',
    boot_mode: 'uefi',
  });
  await server.take('provide', 'available');
  await server.take('active', 'wait call-back');
  expect([server.bmc.power, server.bmc.image]).toEqual(['On', BOOT_ISO]);

  await server.installer().run();
  expect(await server.reach('active')).toMatchObject({
    power_state: 'power on',
    target_provision_state: null,
    last_error: null,
  });
  expect(server.writes()).toEqual(['insert', 'boot', 'power-on', 'power-off', 'eject', 'boot', 'power-on']);
  expect(server.boots()).toEqual(['cdrom', 'disk']);
  expect(await server.states()).toEqual([
    ...['enroll', 'verifying', 'manageable', 'cleaning', 'available'],
    ...['deploying', 'wait call-back', 'deploying', 'active'],
  ]);
});

test.concurrent('a ramdisk deploy boots the ISO every time, and undeploying ejects it', async () => {
  const server = await site.server({ deploy: 'ramdisk' });
  await server.take('active', 'active');
  expect((await server.power('rebooting')).status).toBe(202);
  await site.api.settled(server.uuid);
  expect(server.bmc.boots).toMatchObject([{ image: BOOT_ISO }, { image: BOOT_ISO }]);

  const node = await server.take('deleted', 'available');
  expect([server.bmc.power, server.bmc.image, node.instance_info]).toEqual(['Off', undefined, {}]);
  expect(node.driver_internal_info.last_cleaning).toMatchObject({
    result: 'skipped',
    reason: 'automated cleaning is turned off',
  });
});

test.concurrent('a server that never calls back fails on its timer and is powered off', async () => {
  const server = await site.server({ driverInfo: { deploy_callback_timeout: 1 } });
  const node = await server.take('active', 'deploy failed');
  expect(node.last_error).toMatch(/wait for the installer.*Timed out after 1s in "wait call-back"/);
  expect(node).toMatchObject({ power_state: 'power off', target_provision_state: 'active' });
  expect([server.bmc.power, server.bmc.image]).toEqual(['Off', undefined]);
});

test.concurrent('a heartbeat renews the timeout', async () => {
  const server = await site.server();
  await server.take('active', 'wait call-back');
  const installer = server.installer();
  await installer.lookup();
  const before = await server.instance();
  await passing(Date.parse(before.enteredAt) + 10);

  const sentAt = Date.now();
  expect(await installer.beat()).toBe(202);
  const after = await server.instance();
  expect(Date.parse(before.deadline) - Date.parse(before.enteredAt)).toBe(1800_000);
  expect(Date.parse(after.deadline)).toBeGreaterThanOrEqual(sentAt + 1800_000);
  expect(after.version, 'a plain heartbeat leaves no history').toBe(before.version);
});

test.concurrent('heartbeats that arrive before the power-on hook returns are not lost', async () => {
  const server = await site.server();
  const powerOn = server.bmc.hold('power-on', 'after');
  await server.verb('active');
  await powerOn.reached;
  await server.installer().run();
  expect((await server.show()).provision_state).toBe('deploying');

  powerOn.release();
  await server.reach('active');
  expect(server.boots()).toEqual(['cdrom', 'disk']);
});

test.concurrent('a timer from an earlier attempt does not fail a later one', async () => {
  const node = await site.fake({ fake_wait: 'deploy', deploy_callback_timeout: 10 }, 'manage', 'provide');
  await node.take('active', 'wait call-back');
  const first = await node.instance();
  await node.ask('abort');
  await node.reach('deploy failed');
  await node.set('/driver_info/deploy_callback_timeout', 3600);
  await node.take('active', 'wait call-back');

  // A timer that was set later has fired, so the first has too.
  await passing(first.deadline);
  const witness = await site.fake({ fake_wait: 'deploy', deploy_callback_timeout: 1 }, 'manage', 'provide');
  await witness.take('active', 'deploy failed');
  expect(await node.show()).toMatchObject({ provision_state: 'wait call-back', last_error: null });
});

test.concurrent("a direct deploy leaves the image's bytes on the disk, and undeploying erases it", async () => {
  const server = await site.server({ deploy: 'direct' });
  await server.take('active', 'active');
  expect(server.disk().equals(Buffer.concat([IMAGE, OLD_DATA.subarray(IMAGE.length)]))).toBe(true);
  expect(server.agent.commands).toEqual([
    'deploy.get_deploy_steps',
    'deploy.execute_deploy_step',
    'standby.get_partition_uuids',
    'image.install_bootloader',
    'standby.power_off',
  ]);
  expect(server.boots()).toEqual(['cdrom', 'disk']);

  const node = await server.take('deleted', 'available');
  expect(server.disk().equals(Buffer.alloc(OLD_DATA.length))).toBe(true);
  expect(stepsOf(server)).toEqual(['write_image', 'erase_devices_metadata', 'erase_devices']);
  expect(node.driver_internal_info.last_cleaning.result).toBe('done');
  expect([server.bmc.power, server.bmc.image]).toEqual(['Off', undefined]);
});

test.concurrent('a wrong checksum fails a direct deploy by name', async () => {
  const server = await site.server({ deploy: 'direct', instanceInfo: { image_checksum: 'ab'.repeat(32) } });
  const node = await server.take('active', 'deploy failed');
  expect(node.last_error).toMatch(/deploy\.write_image.*ImageChecksumError.*not (ab){32}/);
  expect(server.boots()).toEqual(['cdrom']);
  await eventually(() => expect(server.bmc.power).toBe('Off'));
});
