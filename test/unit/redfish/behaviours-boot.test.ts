import { describe, expect, test } from 'vitest';
import type { BootRequest } from '../../../src/products/ironic/redfish/index.js';
import {
  BOOTED_ONCE,
  bench,
  ISO,
  insert,
  powerOff,
  powerOn,
  type Step,
} from '../../support/redfish/bench.js';

const boot =
  (request: BootRequest): Step =>
  (bmc, memo) =>
    bmc.ensureBoot(request, memo);
const fieldsOf = (requests: any[]) =>
  requests.map(({ body }) => Object.keys(body.Boot).join().replaceAll('BootSourceOverride', ''));

describe('12. settings objects', () => {
  test.each([
    ['boot-in-settings', '/redfish/v1/Systems/1/SD'],
    ['settings-without-override', '/redfish/v1/Systems/1'],
  ] as const)('%s is patched at %s, with its ETag', async (quirk, path) => {
    const { server, deploy, sent } = await bench({ quirks: [quirk, 'etag-required'] });
    await deploy();
    expect(sent('boot')).toMatchObject([{ path, status: 204 }]);
    expect(server.boots).toEqual(BOOTED_ONCE);
  });

  test('a field that the settings object lacks goes to the system, in a call of its own', async () => {
    const { server, run, sent, waits } = await bench({ quirks: ['boot-in-settings'] });
    delete server.documents.get('/redfish/v1/Systems/1/SD')!.Boot.BootSourceOverrideMode;
    await expect(run(boot({ device: 'pxe', mode: 'bios' }))).rejects.toThrow(/cannot be changed here/);
    expect(fieldsOf(sent('boot'))).toEqual(['Target,Enabled', 'Mode']);
    expect([sent('boot')[1]!.path, waits]).toEqual(['/redfish/v1/Systems/1', [0]]);
  });
});

test('13. without Continuous, Once is used and reapplied before each power-on', async () => {
  const { server, run, call } = await bench({ quirks: ['no-continuous'] });
  const request = { device: 'cdrom', persistent: true } as const;
  await run(insert);
  await run(boot(request));
  expect(await call((bmc) => bmc.readBoot())).toMatchObject({
    device: 'cdrom',
    persistent: false,
    canPersist: false,
  });
  await run(powerOn);
  await run(powerOff);
  await run((bmc, memo) => bmc.ensurePower('on', memo, { boot: request }));
  await run(powerOff);
  await run(powerOn);
  expect(server.boots.map(({ device }) => device)).toEqual(['cdrom', 'cdrom', 'disk']);
});

describe('14. which override fields to send', () => {
  const ALL = 'Target,Enabled,Mode';
  const unknown = { manufacturer: 'Acme', vendor: 'Acme' };

  test.each([
    ['Supermicro', 'boot-omitted-fields-reset', {}, [ALL]],
    ['AMI', 'boot-needs-all-fields', {}, [ALL]],
    ['ASRock', 'boot-needs-all-fields', { ...unknown, manufacturer: 'ASRockRack' }, [ALL]],
    ['an unknown vendor that resets', 'boot-omitted-fields-reset', unknown, ['Target,Enabled', ALL]],
    ['an unknown vendor that needs all', 'boot-needs-all-fields', unknown, ['Target,Enabled', ALL]],
    ['one that refuses unchanged values', 'boot-unchanged-refused', {}, ['Target,Enabled']],
  ] as const)('%s', async (_, quirk, identity, expected) => {
    const { run, call, sent } = await bench({ quirks: [quirk], identity });
    await run(boot({ device: 'pxe', persistent: true }));
    expect(fieldsOf(sent('boot'))).toEqual(expected);
    expect(await call((bmc) => bmc.readBoot())).toMatchObject({
      device: 'pxe',
      persistent: true,
      mode: 'uefi',
    });
  });

  test.each([
    ['boot-needs-all-fields', 2],
    ['boot-unchanged-refused', 1],
  ] as const)('with %s, asking twice for one boot makes %i requests', async (quirk, requests) => {
    const { run, sent } = await bench({ quirks: [quirk] });
    await run(boot({ device: 'pxe' }));
    await run(boot({ device: 'pxe' }));
    expect(sent('boot')).toHaveLength(requests);
  });

  test('a BMC with no mode is taken to be UEFI', async () => {
    const { server, run, deploy } = await bench({ quirks: ['no-boot-mode'] });
    await expect(run(boot({ mode: 'bios' }))).rejects.toThrow(/no boot mode setting/);
    await deploy();
    expect(server.boots).toEqual(BOOTED_ONCE);
  });

  test('the mode is read back, unless the vendor defers it', async () => {
    const dell = await bench({ quirks: ['boot-mode-deferred'] });
    expect((await dell.run(boot({ mode: 'bios' }))).note).toMatch(/next boot/);
    await dell.run(powerOn);
    expect(dell.server.boots[0]!.mode).toBe('bios');

    const other = await bench({ quirks: ['boot-mode-deferred'], identity: unknown });
    await expect(other.run(boot({ mode: 'bios' }))).rejects.toThrow(
      /BootSourceOverrideMode is UEFI, not Legacy/,
    );
    expect(other.server.writes).toHaveLength(1);
  });
});

describe('15. Cd and UsbCd', () => {
  test.each([
    [{}, {}, 'UsbCd'],
    [{ model: 'ARS-111GL-NHR' }, {}, 'Cd'],
    [{ manufacturer: 'Acme' }, {}, 'Cd'],
    [{ manufacturer: 'Acme' }, { redfish_cd_boot_target: ' usbcd' }, 'UsbCd'],
  ])('%j with %j boots %s', async (identity, driverInfo, target) => {
    const { server, deploy, sent } = await bench({ quirks: ['usb-cd'], identity }, driverInfo);
    await deploy();
    expect(sent('boot')[0]!.body!.Boot.BootSourceOverrideTarget).toBe(target);
    expect(server.boots[0]!.image).toBe(target === 'UsbCd' ? ISO : undefined);
  });
});

test('16. an override refused during self-test is retried, with backoff', async () => {
  const { run, statuses, waits } = await bench({ quirks: ['boot-locked-in-post', 'odd-errors'] });
  await run(powerOn);
  await run(boot({ device: 'disk', persistent: true }));
  expect(statuses('boot')).toEqual([400, 400, 200]);
  expect(waits).toEqual([5000, 10_000]);
});

describe('17. Dell', () => {
  test.each(['dell-oem-boot', 'idrac10'] as const)(
    '%s is refused by name, and can still boot a disk',
    async (quirk) => {
      const { server, call, run } = await bench({ quirks: [quirk] });
      const refusal = { kind: 'unsupported', message: expect.stringContaining('ImportSystemConfiguration') };
      await expect(call((bmc) => bmc.assertCanBootMedia())).rejects.toMatchObject(refusal);
      await expect(run(boot({ device: 'cdrom' }))).rejects.toMatchObject(refusal);
      expect(server.writes).toEqual([]);
      expect(await run(boot({ device: 'disk' }))).toEqual({ done: true });
    },
  );

  test.each([
    ['5.10.50.00', false],
    ['6.00.30.00', true],
    ['7.10.30.00', true],
  ])('iDRAC9 %s is trusted: %s', async (firmware, trusted) => {
    const { deploy } = await bench({
      identity: { manufacturer: 'Dell Inc.', managerModel: '14G Monolithic', firmware },
    });
    expect(
      await deploy().then(
        () => true,
        () => false,
      ),
    ).toBe(trusted);
  });

  test('an operator can vouch for an iDRAC10, which then gets slot 1', async () => {
    const { server, deploy } = await bench({ quirks: ['idrac10'] }, { redfish_cd_boot_target: 'Cd' });
    await deploy();
    expect(server.boots).toEqual(BOOTED_ONCE);
  });
});

test('boot devices are listed, and one that is not offered is refused', async () => {
  const { server, call, run } = await bench();
  expect(await call((bmc) => bmc.readBoot())).toEqual({
    device: undefined,
    persistent: false,
    mode: 'uefi',
    supported: ['pxe', 'disk', 'cdrom', 'bios', 'uefihttp'],
    canPersist: true,
  });
  await expect(run(boot({ device: 'floppy' }))).rejects.toThrow(/does not offer Floppy/);
  expect(server.writes).toEqual([]);
});

test('secure boot and the indicator are set once and read back', async () => {
  const { server, call, run } = await bench();
  for (let round = 0; round < 2; round++) {
    await run((bmc) => bmc.ensureSecureBoot(true));
    await run((bmc) => bmc.ensureIndicator('blinking'));
  }
  expect(await call((bmc) => bmc.readSecureBoot())).toBe(true);
  expect((await call((bmc) => bmc.readState())).indicator).toBe('blinking');
  expect(server.writes).toHaveLength(2);

  server.documents.delete('/redfish/v1/Systems/1/SecureBoot');
  await run((bmc) => bmc.ensureSecureBoot(false));
  await expect(run((bmc) => bmc.ensureSecureBoot(true))).rejects.toThrow(/does not offer secure boot/);
});
