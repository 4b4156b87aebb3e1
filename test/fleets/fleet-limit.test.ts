import pLimit from 'p-limit';
import { expect, onTestFinished, test } from 'vitest';
import { startSite } from '../support/provisioning/site.js';
import { allFree, slots } from '../support/provisioning/slots.js';
import { eventually } from '../support/service.js';

/** The most spans that overlap. One that ends at the instant when another begins does not overlap it. */
function peakOf(spans: readonly (readonly [number, number])[]): number {
  return Math.max(...spans.map(([at]) => spans.filter(([from, to]) => from <= at && at < to).length));
}

test('scenario 19: 200 nodes with a limit of 20, ten of them dead, across a restart', async () => {
  const site = await startSite({ STATEHOUSE_MAX_CONCURRENT_DEPLOYS: '20' });
  onTestFinished(site.stop);
  const few = pLimit(16);
  const driverInfo = { redfish_connection_attempts: 2 };
  const servers = await Promise.all(
    Array.from({ length: 200 }, () => few(() => site.server({ deploy: 'ramdisk', driverInfo }))),
  );
  const dead = servers.filter((_, index) => index % 20 === 7);
  for (const { bmc } of dead) bmc.dead = 'drop';

  // The first 20 stop at their first request and those from the 100th at their first write, so both moments are sure.
  const first = servers
    .slice(0, 20)
    .filter((server) => !dead.includes(server))
    .map(({ bmc }) => bmc.hold('any'));
  const midway = servers.slice(100).map(({ bmc }) => bmc.hold('insert', 'after'));
  for (const server of servers) await server.verb('active');
  await eventually(async () => expect((await slots(site.service, 'deploy')).running).toHaveLength(20));
  for (const held of first) held.release();

  const inserted = () => servers.slice(100).filter(({ bmc }) => bmc.image).length;
  await eventually(() => expect(inserted()).toBeGreaterThanOrEqual(20));
  await site.service.kill();
  expect(inserted()).toBe(20);
  for (const held of midway) held.release();
  await site.service.restart();

  const spans: [number, number][] = [];
  for (const server of servers) {
    const node = await server.reach(dead.includes(server) ? 'deploy failed' : 'active');
    if (dead.includes(server)) expect(node.last_error).toMatch(/BMC is unreachable/);
    else expect(server.boots()).toEqual(['cdrom']);
    const history = await server.history();
    const granted = history.find(({ event }) => event === 'slot_granted');
    spans.push([Date.parse(granted.at), Date.parse(history.at(-1).at)]);
  }
  expect(peakOf(spans)).toBe(20);
  await allFree(site.service, 'deploy');
});
