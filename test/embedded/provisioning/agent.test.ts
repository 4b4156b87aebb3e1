import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { expectRefusal } from '../../support/ironic-api/api.js';
import {
  DEPLOY_ISO,
  holdStep,
  OLD_DATA,
  RESCUE_ISO,
  type ServerOptions,
  stepsOf,
  useSite,
} from '../../support/provisioning/site.js';
import { eventually } from '../../support/service.js';

const site = useSite();

const named = (step: string, more = {}) => ({ interface: 'deploy', step, ...more });
const direct = (options: ServerOptions = {}) => site.server({ deploy: 'direct', ...options });

async function inState(state: 'manageable' | 'active', options: ServerOptions = {}) {
  const server = await direct({ bmc: { power: 'On' }, ...options });
  await server.take('manage', 'manageable');
  if (state === 'active') await server.take('adopt', 'active');
  return server;
}

test.concurrent('deploy steps run by priority, with a hold, a reboot, arguments and a configdrive', async () => {
  const server = await direct({
    steps: [
      { kind: 'deploy', step: 'update_firmware', priority: 95, reboot_requested: true },
      { kind: 'deploy', step: 'burn_in', priority: 90 },
      { kind: 'deploy', step: 'inject_files' },
    ],
  });
  const args = { root_password: 'in-an-argument', expire_password: false };
  const deploy_steps = [
    named('inject_files', { priority: 70, args }),
    named('burn_in', { priority: 0, args: {} }),
    named('hold', { priority: 75, args: {} }),
  ];
  await server.take('active', 'deploy hold', {
    deploy_steps,
    configdrive: { user_data: '#cloud-config in-a-drive' },
  });
  expect(stepsOf(server)).toEqual(['update_firmware', 'write_image']);
  expect((await server.instance()).deadline).toBeNull();

  const node = await server.take('unhold', 'active');
  const [, write, inject] = server.agent.stepsRun;
  expect(inject).toEqual({ step: 'inject_files', args });
  expect(gunzipSync(Buffer.from(write!.args.configdrive as string, 'base64')).includes('in-a-drive')).toBe(
    true,
  );
  expect(server.boots()).toEqual(['cdrom', 'cdrom', 'disk']);
  expect(node.instance_info.configdrive).toBe('******');
  expect((await site.service.storedBytes()).toString('latin1')).not.toMatch(/in-a-drive|in-an-argument/);
});

test.concurrent("a secret that a step's error quotes is masked, however long the step ran", async () => {
  const server = await inState('manageable', {
    steps: [
      {
        kind: 'clean',
        step: 'unlock',
        run: ({ password }) => Promise.reject(new Error(`Bad key ${password}`)),
      },
    ],
  });
  const unlocking = holdStep(server, 'unlock');
  await server.verb('clean', {
    clean_steps: [named('unlock', { args: { password: 'quoted-by-the-agent' } })],
  });
  await unlocking.reached;
  await server.reach('clean wait');
  unlocking.open();
  expect((await server.reach('clean failed')).last_error).toMatch(/Bad key \*{6}$/);
  expect((await site.service.storedBytes()).includes('quoted-by-the-agent')).toBe(false);
});

test.concurrent('a step that the agent lacks fails the deploy before anything is written', async () => {
  const server = await direct();
  const node = await server.take('active', 'deploy failed', {
    deploy_steps: [named('nope', { priority: 50, args: {} })],
  });
  expect(node.last_error).toContain('The agent has no deploy step deploy.nope');
  expect(server.disk().equals(OLD_DATA)).toBe(true);
});

test.concurrent("custom-agent runs the agent's own steps, and refuses to install nothing", async () => {
  const [server, bare] = await Promise.all([
    site.server({ deploy: 'custom-agent', steps: [{ kind: 'deploy', step: 'install_os', priority: 80 }] }),
    site.server({ deploy: 'custom-agent' }),
  ]);
  await Promise.all([server.take('active', 'active'), bare.take('active', 'deploy failed')]);
  expect(stepsOf(server)).toEqual(['install_os']);
  expect(server.agent.commands).not.toContain('image.install_bootloader');
  expect((await bare.show()).last_error).toContain('would install nothing');
});

test.concurrent('manual cleaning runs the given steps in the given order, and ends manageable', async () => {
  const server = await inState('manageable', {
    steps: [{ kind: 'clean', interface: 'raid', step: 'delete_configuration' }],
  });
  const erasing = holdStep(server, 'erase_devices');
  const clean_steps = [
    named('erase_devices'),
    named('wait', { args: { seconds: 0.1 } }),
    { interface: 'raid', step: 'delete_configuration' },
  ];
  await Promise.all([server.verb('clean', { clean_steps }), erasing.reached]);
  expect(await server.reach('clean wait')).toMatchObject({
    target_provision_state: 'manageable',
    clean_step: { step: 'erase_devices', abortable: true },
  });
  expectRefusal(await server.power('power off'), 400, 'clean wait');
  erasing.open();
  await server.reach('manageable');
  expect(stepsOf(server)).toEqual(['erase_devices', 'delete_configuration']);
});

test.concurrent('a version mismatch starts automated cleaning over, but repeats only the step of a manual one', async () => {
  const run = async (target: string, end: string, options = {}) => {
    const server = await inState('manageable');
    server.agent.beforeStep = () => {
      server.agent.version = '2';
    };
    await server.take(target, end, options);
    return stepsOf(server);
  };
  const clean_steps = [named('erase_devices_metadata'), named('erase_devices')];
  expect(
    await Promise.all([run('provide', 'available'), run('clean', 'manageable', { clean_steps })]),
  ).toEqual([
    ['erase_devices_metadata', 'erase_devices_metadata', 'erase_devices'],
    ['erase_devices_metadata', 'erase_devices'],
  ]);
});

test.concurrent('a lapse of the network in the middle of an erase does not fail it', async () => {
  const server = await inState('manageable', { driverInfo: { redfish_connection_attempts: 1 } });
  const erasing = holdStep(server, 'erase_devices');
  await Promise.all([server.verb('provide'), erasing.reached]);
  await server.reach('clean wait');
  server.agent.reachable = false;
  await eventually(async () =>
    expect((await server.history()).at(-1).note).toContain('The agent is unreachable'),
  );
  server.agent.reachable = true;
  erasing.open();
  await server.reach('available');
  expect(stepsOf(server)).toEqual(['erase_devices_metadata', 'erase_devices']);
});

test.concurrent('an agent whose version keeps changing fails cleaning', async () => {
  const server = await inState('manageable');
  server.agent.beforeAnswer = (command) => {
    if (command === 'clean.get_clean_steps') server.agent.version += '+';
  };
  expect((await server.take('provide', 'clean failed')).last_error).toContain('version mismatch 3 times');
});

test.concurrent('cleaning that was asked for, with no agent to do it, fails by name', async () => {
  const server = await site.server({ fields: { automated_clean: true } });
  await server.take('manage', 'manageable');
  expect((await server.take('provide', 'clean failed')).last_error).toContain(
    'neither deploy_kernel nor deploy_iso is set',
  );
  await server.take('manage', 'manageable');
  const node = await server.take('clean', 'clean failed', { clean_steps: [named('erase_devices')] });
  expect(node.last_error).toMatch(/deploy\.erase_devices.*deploy_iso is required/);
  expect([node.maintenance, server.writes()]).toEqual([false, []]);
});

test.concurrent('an agent with no clean step enabled is no way round an erase that failed', async () => {
  const server = await inState('manageable');
  server.agent.beforeStep = () => Promise.reject(new Error('The drive is frozen'));
  await server.take('provide', 'clean failed');
  await server.take('manage', 'manageable');
  for (const step of server.agent.steps) Object.assign(step, { priority: 0 });
  expect((await server.take('provide', 'clean failed')).last_error).toMatch(
    /cannot be skipped.*no clean step enabled/,
  );
});

test.concurrent('a checksum may be at a URL that holds a password', async () => {
  const url = 'https://me:a-password@images.example/SHA256SUMS';
  for (const [instanceInfo, sent] of [
    [{ image_checksum: url }, { checksum: url }],
    [{ image_os_hash_algo: 'sha256', image_os_hash_value: url }, { os_hash_value: url }],
  ]) {
    const server = await direct({ instanceInfo });
    await Promise.all([server.verb('active'), holdStep(server, 'write_image').reached]);
    expect(server.agent.stepsRun[0]!.args.image_info).toMatchObject(sent!);
  }
});

test.concurrent('rescue boots its ISO and sets the password, and unrescue boots the disk', async () => {
  const server = await inState('active', { fields: { rescue_interface: 'agent' } });
  const options = { rescue_password: 'a-rescue-password' };
  expectRefusal(await server.ask('rescue', options), 400, 'driver_info.rescue_iso is required');
  await server.set('/driver_info/rescue_iso', RESCUE_ISO);
  await server.take('rescue', 'rescue', options);
  expect([server.agent.rescuePassword, server.bmc.image]).toEqual(['a-rescue-password', RESCUE_ISO]);

  await server.take('unrescue', 'active');
  expect([server.boots(), server.bmc.image]).toEqual([['cdrom', 'disk'], undefined]);
  const stored = await site.service.storedBytes();
  expect(stored.includes('a-rescue-password') || site.service.logs().includes('a-rescue-password')).toBe(
    false,
  );
});

test.concurrent('servicing runs its steps, holds, and boots the deployed system again', async () => {
  const server = await inState('active', { steps: [{ kind: 'service', step: 'update_firmware' }] });
  await server.take('service', 'service hold', { service_steps: [named('hold'), named('update_firmware')] });
  expect(stepsOf(server)).toEqual([]);
  await server.take('unhold', 'active');
  expect([stepsOf(server), server.boots()]).toEqual([['update_firmware'], ['cdrom', 'disk']]);
  expect(server.disk().equals(OLD_DATA)).toBe(true);
});

test.concurrent('failed servicing leaves the agent running until an abort brings the system back', async () => {
  const run = () => Promise.reject(new Error('The flash is locked'));
  const server = await inState('active', { steps: [{ kind: 'service', step: 'update_firmware', run }] });
  const node = await server.take('service', 'service failed', { service_steps: [named('update_firmware')] });
  expect(node).toMatchObject({
    fault: 'service failure',
    last_error: expect.stringContaining('The flash is locked'),
  });
  expect([server.bmc.power, server.bmc.image]).toEqual(['On', DEPLOY_ISO]);
  expect((await server.take('abort', 'active')).maintenance).toBe(false);
  expect(server.boots()).toEqual(['cdrom', 'disk']);
});

test.concurrent('an abort also brings back a system that failed servicing left powered off', async () => {
  const server = await inState('active');
  await server.take('service', 'service hold', { service_steps: [named('hold')] });
  const clear = server.bmc.fail('boot', { status: 400, message: 'Locked down.' });
  await server.take('unhold', 'service failed');
  clear();
  expect([server.bmc.power, server.bmc.image]).toEqual(['Off', undefined]);
  await server.take('abort', 'active');
  expect([server.bmc.power, server.boots()]).toEqual(['On', ['cdrom', 'disk']]);
});

test.concurrent('a reboot in the middle of a step gives the new agent a new token, and the step again', async () => {
  const server = await direct();
  const writing = holdStep(server, 'write_image');
  await Promise.all([server.verb('active'), writing.reached]);
  await server.reach('wait call-back');
  const { token } = server.agent;
  server.agent.beforeStep = undefined;
  expect(
    (await site.api.put(`nodes/${server.uuid}/management/boot_device`, { boot_device: 'cdrom' })).status,
  ).toBe(204);
  expect((await server.power('rebooting')).status).toBe(202);

  await server.reach('active');
  expect(stepsOf(server)).toEqual(['write_image', 'write_image']);
  const shown = JSON.stringify([await server.instance(), await server.history(), site.service.logs()]);
  expect(shown.includes(token!) || (await site.service.storedBytes()).includes(token!)).toBe(false);
});
