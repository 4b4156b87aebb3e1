import { expect, test } from 'vitest';
import { QUIRKS, type Quirk } from '../../../src/products/ironic/redfish/emulator/index.js';
import { BOOTED_ONCE, bench, driver } from '../../support/redfish/bench.js';

const REFUSED: Quirk[] = ['dell-oem-boot', 'idrac10', 'no-media', 'two-systems'];
const workable = (Object.keys(QUIRKS) as Quirk[]).filter((quirk) => !REFUSED.includes(quirk));

test.each(workable)('a running server with %s is deployed, redeployed and emptied', async (quirk) => {
  const { server, deploy, run } = await bench({ quirks: [quirk], power: 'On' });
  await deploy();
  await deploy();
  expect(server.boots).toEqual([...BOOTED_ONCE, ...BOOTED_ONCE]);
  await run((bmc, memo) => bmc.ensureMediaEjected(memo));
  expect(server.image).toBeUndefined();
  expect(server.openSessions).toBe(0);
});

test('one listener serves many servers, each with its own state', async () => {
  const { emulator, server: first } = await bench();
  const others = Array.from({ length: 199 }, () =>
    emulator.add({ quirks: ['slash-redirect', 'async-media'] }),
  );
  const last = others.at(-1)!;
  await driver(last.driverInfo).deploy();
  expect([first, ...others].filter((server) => server.requests.length > 0)).toEqual([last]);
  expect(last.boots).toEqual(BOOTED_ONCE);
  expect(new Set([first, ...others].flatMap((server) => server.macs)).size).toBe(400);
});
