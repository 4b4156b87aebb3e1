import { expect, test } from 'vitest';
import {
  gate,
  holdStep,
  IMAGE,
  passing,
  type Server,
  stepsOf,
  useSite,
} from '../../support/provisioning/site.js';

const site = useSite();

const many = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Holds the BMC's next write but `skip`. */
function holdWrite({ bmc }: Server, skip: number, when: 'before' | 'after') {
  const place = bmc.writes.length + skip;
  return bmc.hold((request) => bmc.writes.indexOf(request) === place, when);
}

const INSTALL_WRITES = ['power-off', 'insert', 'boot', 'power-on', 'power-off', 'eject', 'boot', 'power-on'];

test('kill -9 with 20 nodes deploying and 20 waiting: all go on, none boots twice, deadlines fire once', async () => {
  const busy = await many(20, async (index) => {
    const server = await site.server({ bmc: { power: 'On' } });
    server.installsItself();
    const held = holdWrite(server, index % INSTALL_WRITES.length, index < 12 ? 'after' : 'before');
    await server.verb('active');
    await held.reached;
    return { server, held };
  });
  const installing = await many(10, async () => {
    const server = await site.server();
    await server.take('active', 'wait call-back');
    const installer = server.installer();
    await installer.lookup();
    return { server, installer };
  });
  const silent = await many(10, async (index) => {
    const server = await site.server({ driverInfo: { deploy_callback_timeout: 4 + index } });
    await server.take('active', 'wait call-back');
    return { server, deadline: (await server.instance()).deadline };
  });
  for (const { server } of busy) expect((await server.show()).provision_state).toBe('deploying');

  await site.service.kill();
  for (const { held } of busy) held.drop();
  await site.service.restart();

  for (const { installer } of installing) expect(await installer.report('end')).toBe(202);
  for (const { server } of [...busy, ...installing]) {
    await server.reach('active');
    expect(server.boots()).toEqual(['cdrom', 'disk']);
  }
  for (const { server } of silent) await server.reach('deploy failed');
  for (const { server, deadline } of silent) {
    const timeouts = (await server.history()).filter(({ by }) => by === 'timer');
    expect(timeouts).toMatchObject([{ to: 'deploy failed', error: expect.stringContaining(deadline) }]);
    expect(timeouts[0].at >= deadline).toBe(true);
    expect(server.boots()).toEqual(['cdrom']);
  }
});

test('scenario 1: a restart at any BMC write of a deploy or an undeploy strands nothing', async () => {
  const deploys = await many(4, async (skip) => {
    const server = await site.server({ deploy: 'ramdisk', bmc: { power: 'On' } });
    return { server, verb: 'active', end: 'active', held: holdWrite(server, skip, 'after') };
  });
  const undeploys = await many(2, async (skip) => {
    const server = await site.server({ deploy: 'ramdisk' });
    await server.take('active', 'active');
    return { server, verb: 'deleted', end: 'available', held: holdWrite(server, skip, 'after') };
  });
  const cases = [...deploys, ...undeploys];
  for (const { server, verb } of cases) await server.verb(verb);
  const interrupted = await Promise.all(cases.map(async ({ held }) => (await held.reached).kind));
  expect(interrupted).toEqual(['power-off', 'insert', 'boot', 'power-on', 'power-off', 'eject']);

  await site.service.kill();
  for (const { held } of cases) held.drop();
  await site.service.restart();

  for (const { server, end } of cases) {
    expect((await server.reach(end)).last_error).toBeNull();
    expect([server.boots(), server.bmc.openSessions]).toEqual([['cdrom'], 0]);
    expect(server.bmc.power).toBe(end === 'active' ? 'On' : 'Off');
  }
});

test('a restart while the agent takes or runs a step does not write the disk twice', async () => {
  const [taking, running] = (await many(2, () => site.server({ deploy: 'direct' }))) as [Server, Server];
  const answer = gate();
  taking.agent.beforeAnswer = (command) => command === 'deploy.execute_deploy_step' && answer.pass();
  const writing = holdStep(running, 'write_image');
  await Promise.all([taking.verb('active'), running.verb('active'), answer.reached, writing.reached]);

  await site.service.kill();
  answer.open();
  writing.open();
  await site.service.restart();

  for (const server of [taking, running]) {
    await server.reach('active');
    expect(stepsOf(server)).toEqual(['write_image']);
    expect(server.disk().subarray(0, IMAGE.length).equals(IMAGE)).toBe(true);
  }
});

test('scenario 2: state, ports, token and deadline survive a restart, and adoption sends no reset', async () => {
  const [active, waiting] = await Promise.all([site.server({ deploy: 'ramdisk' }), site.server()]);
  await Promise.all([active.take('active', 'active'), waiting.take('active', 'wait call-back')]);
  const installer = waiting.installer();
  await installer.lookup();
  const everything = () => Promise.all([active.instance(), waiting.instance(), site.api.all('ports/detail')]);
  const before = await everything();

  await site.service.kill();
  await site.service.restart();
  expect(await everything()).toEqual(before);
  expect(await installer.report('end')).toBe(202);
  await waiting.reach('active');

  const running = await site.server({ state: 'enroll', bmc: { power: 'On' } });
  await running.take('manage', 'manageable');
  expect((await running.take('adopt', 'active')).power_state).toBe('power on');
  expect(running.writes()).toEqual([]);
});

test('scenario 7: every wait state times out once, though the host was down at its deadline', async () => {
  const steps = [{ interface: 'raid', step: 'create_configuration' }];
  const deployed = ['manage', 'provide', 'active'];
  const waits = [
    ['deploy', 'deploy_callback_timeout', ['manage', 'provide'], 'active', {}],
    ['clean', 'clean_callback_timeout', ['manage'], 'provide', {}],
    ['inspect', 'inspect_wait_timeout', ['manage'], 'inspect', {}],
    ['rescue', 'rescue_callback_timeout', deployed, 'rescue', { rescue_password: 'open sesame' }],
    ['service', 'service_callback_timeout', deployed, 'service', { service_steps: steps }],
  ] as const;
  const nodes = await Promise.all(
    waits.map(([kind, key, before]) => site.fake({ fake_wait: kind, [key]: 3 }, ...before)),
  );
  const deadlines = await Promise.all(
    waits.map(async ([, , , target, options], index) => {
      return (await nodes[index]!.send('provision', { target, ...options })).body.deadline as string;
    }),
  );

  await site.service.kill();
  for (const deadline of deadlines) await passing(deadline);
  await site.service.restart();

  for (const [index, [kind]] of waits.entries()) {
    const { last_error } = await nodes[index]!.reach(`${kind} failed`);
    expect(last_error).toContain('"wait for the agent to call back"');
    expect(last_error).toContain(deadlines[index]);
    expect((await nodes[index]!.history()).filter(({ by }) => by === 'timer')).toHaveLength(1);
  }
});
