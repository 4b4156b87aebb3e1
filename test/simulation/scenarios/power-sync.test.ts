import { expect, test } from 'vitest';
import { add, bodyOf } from '../../support/ironic-api/api.js';
import type { Server } from '../../support/provisioning/site.js';
import { eventually } from '../../support/service.js';
import { onVirtualSite, type VirtualSite } from '../virtual-site.js';

const withSync = (body: (site: VirtualSite) => Promise<void>) =>
  onVirtualSite({ STATEHOUSE_POWER_SYNC_INTERVAL: '1s' }, (site) => {
    site.service.repeatSchedule('ironic-power-sync', 1000);
    return body(site);
  });

async function synced(site: VirtualSite, driverInfo = {}) {
  const server = await site.server({ driverInfo });
  await server.until((node) => expect(node.power_state).toBe('power off'));
  return server;
}

/** Resolves once two whole rounds of the sync have read this server. */
async function twoRounds({ bmc }: Server) {
  const reads = () => bmc.requests.filter(({ path }) => path.endsWith('/Systems/1')).length;
  const before = reads();
  await eventually(() => expect(reads()).toBeGreaterThan(before + 2));
}

test(
  'scenario 15: drift is recorded and not undone, and a deleted node is left alone',
  withSync(async (site) => {
    const [server, witness] = await Promise.all([synced(site), synced(site)]);
    server.bmc.setPower('On');
    await server.until((node) => expect(node.power_state).toBe('power on'));
    const { version } = await server.instance();
    await twoRounds(server);
    expect((await server.instance()).version, 'a read that finds nothing new is not stored').toBe(version);
    expect((await server.history()).at(-1)).toMatchObject({
      by: 'power-sync',
      note: 'The BMC reports power on, where power off was recorded',
    });

    bodyOf(await site.api.delete(`nodes/${server.uuid}`), 204);
    await twoRounds(witness);
    const requests = server.bmc.requests.length;
    await twoRounds(witness);
    expect([server.bmc.requests.length, server.writes()]).toEqual([requests, []]);
  }),
);

test(
  'scenario 15: enforcement is opt-in, and writes nothing in maintenance',
  withSync(async (site) => {
    const server = await synced(site, { force_power_state_during_sync: ' True' });
    server.bmc.setPower('On');
    await eventually(() => expect(server.writes()).toEqual(['power-off']));
    await site.api.settled(server.uuid);

    bodyOf(await site.api.put(`nodes/${server.uuid}/maintenance`, { reason: 'fan' }), 202);
    server.bmc.setPower('On');
    await server.until((node) => expect(node.power_state).toBe('power on'));
    expect(server.writes()).toEqual(['power-off']);
  }),
);

test(
  "the server's health is followed",
  withSync(async (site) => {
    const server = await synced(site);
    server.bmc.setHealth('Critical');
    await server.until((node) => expect(node.health).toBe('Critical'));
    expect((await server.history()).at(-1).note).toBe("The server's health is now Critical");
  }),
);

test(
  'a BMC that stops answering raises a fault that clears itself',
  withSync(async (site) => {
    const [server, parked] = await Promise.all([synced(site), synced(site)]);
    bodyOf(await site.api.put(`nodes/${parked.uuid}/maintenance`, { reason: 'fan' }), 202);
    for (const { bmc } of [server, parked]) bmc.dead = 'drop';
    const faulty = await server.until((node) => expect(node.fault).toBe('power failure'));
    expect(faulty).toMatchObject({
      maintenance: true,
      maintenance_reason: expect.stringMatching(/3 times.*unreachable/),
    });

    for (const { bmc } of [server, parked]) bmc.dead = false;
    await server.until((node) =>
      expect(node).toMatchObject({ fault: null, maintenance: false, maintenance_reason: null }),
    );
    await twoRounds(parked);
    expect(await parked.show()).toMatchObject({ fault: null, maintenance: true, maintenance_reason: 'fan' });
  }),
);

test(
  'a node whose password is missing is not logged in to',
  withSync(async (site) => {
    const [server, witness] = await Promise.all([
      site.server({ driverInfo: { redfish_password: undefined } }),
      synced(site),
    ]);
    await twoRounds(witness);
    expect(server.bmc.requests).toEqual([]);
  }),
);

test(
  'scenario 4: edits meet no lock while the sync waits for the BMC',
  withSync(async (site) => {
    const server = await synced(site);
    const reading = server.bmc.hold('any');
    await reading.reached;
    const keys = Array.from({ length: 50 }, (_, index) => `key${index}`);
    await Promise.all(
      keys.flatMap((key) => [
        site.api.patch(`nodes/${server.uuid}`, [add(`/extra/${key}`, key)]).then(bodyOf),
        server.show(),
      ]),
    );
    expect(Object.keys((await server.show()).extra).sort()).toEqual(keys.sort());
    reading.release();
  }),
);

test(
  'a read from before a power change is not taken for drift',
  withSync(async (site) => {
    const server = await synced(site);
    const reading = server.bmc.hold(({ path }) => path.endsWith('/Systems/1'), 'after');
    await reading.reached;
    await site.api.power(server.uuid, 'power on');
    const { version } = await server.instance();
    reading.release();
    await twoRounds(server);
    expect(await server.instance()).toMatchObject({ version, data: { power_state: 'power on' } });
  }),
);

test(
  'BMCs that hang do not stop the sync of the others',
  withSync(async (site) => {
    const hanging = await Promise.all(Array.from({ length: 150 }, () => site.server()));
    const healthy = await synced(site);
    for (const { bmc } of hanging) for (let reads = 0; reads < 5; reads++) bmc.hold('any');
    for (const power of ['On', 'Off', 'On'] as const) {
      await site.service.sleep(5000);
      healthy.bmc.setPower(power);
      await site.service.sleep(5000);
      expect((await healthy.show()).power_state).toBe(`power ${power.toLowerCase()}`);
    }
  }),
);
