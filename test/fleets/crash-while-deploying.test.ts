import { expect, test } from 'vitest';
import { holdWrite, many, useSite } from '../support/provisioning/site.js';

const site = useSite();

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
