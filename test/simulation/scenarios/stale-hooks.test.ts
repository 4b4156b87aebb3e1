import { expect, test } from 'vitest';
import { bodyOf } from '../../support/ironic-api/api.js';
import { onVirtualSite } from '../virtual-site.js';

// A hook that is held at the BMC is still at work, so `idle` waits until it has run to its end.

test(
  'scenario 3: a stalled copy of a power-off does not power the server off later',
  onVirtualSite({}, async (site) => {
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
    await site.service.idle();
    expect([server.writes(), (await server.instance()).version]).toEqual(before);
    expect(server.bmc.power).toBe('On');
  }),
);

test(
  'scenario 5: a BMC that never answers blocks neither correcting nor deleting its node',
  onVirtualSite({}, async (site) => {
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
    await site.service.idle();
    expect(await corrected.show()).toEqual(settled);
    expect((await site.api.get(`nodes/${deleted.uuid}`)).status).toBe(404);
  }),
);

test(
  'scenario 10: an abort in the middle of a BMC call starts no later step',
  onVirtualSite({}, async (site) => {
    const server = await site.server();
    const insert = server.bmc.hold('insert', 'after');
    await Promise.all([server.verb('active'), insert.reached]);
    await server.verb('abort');
    expect((await server.show()).provision_state).toBe('deploy failed');
    await server.reach('deploy failed');
    insert.release();
    await site.service.idle();
    expect([server.writes(), server.boots()]).toEqual([['insert', 'eject'], []]);
  }),
);
