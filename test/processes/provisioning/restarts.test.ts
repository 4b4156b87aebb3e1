import { expect, test } from 'vitest';
import {
  gate,
  holdStep,
  holdWrite,
  IMAGE,
  many,
  passing,
  type Server,
  stepsOf,
  useSite,
} from '../../support/provisioning/site.js';

const site = useSite();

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
