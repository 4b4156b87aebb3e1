import { expect, test } from 'vitest';
import { bodyOf } from '../../support/ironic-api/api.js';
import { eventually } from '../../support/service.js';
import { onVirtualSite } from '../virtual-site.js';

test(
  'scenario 8: slow work on the BMC does not count against the callback timeout',
  onVirtualSite({}, async (site) => {
    const server = await site.server({ deploy: 'ramdisk', driverInfo: { deploy_callback_timeout: 0.5 } });
    const finish = server.bmc.holdPower();
    await server.verb('active');
    await eventually(() => expect(server.bmc.power).toBe('PoweringOn'));
    await site.service.sleep(1000);
    finish();
    await server.reach('active');
  }),
);

test(
  'scenario 8: heartbeats outlast the timeout, until the overall limit',
  onVirtualSite({}, async (site) => {
    const server = await site.server({
      driverInfo: { deploy_callback_timeout: 6, overall_wait_timeout: 18 },
    });
    await server.take('active', 'wait call-back');
    const installer = server.installer();
    await installer.lookup();
    while ((await installer.beat()) === 202) await site.service.sleep(250);
    expect((await server.reach('deploy failed')).last_error).toContain('Timed out after 18s');
  }),
);

test(
  "scenario 9: one node's longer timeout is its own",
  onVirtualSite({}, async (site) => {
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
  }),
);

test(
  'scenario 13: power is reported only once the BMC says so',
  onVirtualSite({}, async (site) => {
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
  }),
);

test(
  'scenario 14: a soft power-off that fails says so, and is never forced',
  onVirtualSite({}, async (site) => {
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
  }),
);
