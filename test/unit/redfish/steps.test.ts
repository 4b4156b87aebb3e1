import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Quirk } from '../../../src/products/ironic/redfish/emulator/index.js';
import {
  BOOTED_ONCE,
  bench,
  deploySteps,
  ISO,
  powerOff,
  powerOn,
  type Step,
} from '../../support/redfish/bench.js';

/** Quirks that any one BMC could have together. */
const MIXABLE: Quirk[] = [
  'sessions-only',
  'etag-weak-refused',
  'reset-action-info',
  'same-state-conflict',
  'power-on-conflict',
  'transitional-power',
  'first-power-on-ignored',
  'async-media',
  'busy',
  'boot-in-settings',
  'no-continuous',
  'boot-needs-all-fields',
  'media-on-manager',
  'media-by-patch',
  'insert-needs-method',
  'hidden-occupant',
  'busy-after-eject',
  'stale-after-eject',
  'eject-empty-refused',
  'odd-errors',
];

const reboot: Step[] = [powerOff, (bmc, memo) => bmc.ensurePower('on', memo, { boot: { device: 'cdrom' } })];

test('whichever results are lost, on any mix of quirks, a deploy and a reboot boot once each', async () => {
  const crashes = fc.array(fc.boolean(), { minLength: 30, maxLength: 30 });
  const property = fc.asyncProperty(fc.subarray(MIXABLE, { maxLength: 8 }), crashes, async (quirks, lost) => {
    const { server, run } = await bench({ quirks, power: 'On' });
    const pending = [...lost];
    const effective = () => server.writes.filter(({ status }) => status! < 300).length;
    const crashing: (step: Step) => Step = (step) => async (bmc, memo) => {
      const before = effective();
      const result = await step(bmc, memo);
      expect(effective() - before).toBeLessThanOrEqual(1);
      expect(JSON.stringify(result).length).toBeLessThan(700);
      return pending.shift() ? crashing(step)(bmc, memo) : result;
    };
    for (const step of [...deploySteps(), ...reboot]) await run(crashing(step));
    expect([server.boots, server.openSessions]).toEqual([[...BOOTED_ONCE, ...BOOTED_ONCE], 0]);
  });
  await fc.assert(property, {
    seed: 31,
    numRuns: 15,
  });
});

describe('the fence', () => {
  const NEGOTIATING: Quirk[] = [
    'etag-weak-refused',
    'insert-needs-user',
    'slash-redirect',
    'hidden-occupant',
  ];

  test('is passed before every write, negotiation and redirects included', async () => {
    const { server, run } = await bench({ quirks: NEGOTIATING, power: 'On' });
    const writesSeen: number[] = [];
    for (const step of deploySteps())
      await run(step, { beforeWrite: () => void writesSeen.push(server.writes.length) });
    expect(writesSeen).toEqual(server.writes.map((_, index) => index));
    expect(writesSeen.length).toBeGreaterThan(10);
  });

  test('stops every step, and its error passes through', async () => {
    const { server, call } = await bench({ power: 'On' });
    const superseded = new Error('superseded');
    const steps: Step[] = [
      ...deploySteps().slice(0, 3),
      (bmc) => bmc.injectNmi(),
      (bmc) => bmc.ensureSecureBoot(true),
      (bmc) => bmc.ensureIndicator('on'),
    ];
    for (const step of steps) {
      await expect(
        call((bmc) => step(bmc, undefined), { beforeWrite: () => Promise.reject(superseded) }),
      ).rejects.toBe(superseded);
    }
    expect(server.writes).toEqual([]);
  });
});

test('a poll is one request, and a deploy with a known system takes 15', async () => {
  const slow = await bench();
  slow.server.holdPower();
  const { memo } = (await slow.call((bmc) => powerOn(bmc, undefined))) as any;
  slow.server.requests.length = 0;
  await slow.call((bmc) => powerOn(bmc, memo));
  expect(slow.server.requests).toHaveLength(1);

  const { server, deploy } = await bench({}, { redfish_system_id: '/redfish/v1/Systems/1' });
  await deploy();
  expect(server.requests).toHaveLength(15);
});

test('a memo holds no secret, and one in an unknown format is refused', async () => {
  const { server, call } = await bench({ quirks: ['first-slot-refuses'] });
  server.fail('insert', { status: 400, message: `Cannot fetch ${ISO}?sig=secret` });
  expect(JSON.stringify(await call((bmc) => bmc.ensureMediaInserted(`${ISO}?sig=secret`)))).not.toContain(
    'secret',
  );
  await expect(call((bmc) => powerOn(bmc, { v: 2 }))).rejects.toThrow(/not in a known format/);
});
