import { describe, expect, test } from 'vitest';
import { bench, powerOff, powerOn, type Step, total } from '../../support/redfish/bench.js';

const softOff: Step = (bmc, memo) => bmc.ensurePower('soft off', memo);

describe('6. reset types', () => {
  test('are read from ActionInfo, and sent to the advertised target', async () => {
    const { server, run } = await bench({ quirks: ['reset-action-info'] });
    await run(powerOn);
    expect(server.writes).toMatchObject([
      { path: '/redfish/v1/Systems/1/Actions/Reset', body: { ResetType: 'ForceOn' }, status: 204 },
    ]);
  });

  test('are tried when not listed', async () => {
    const { server, run } = await bench({ quirks: ['reset-types-hidden'] });
    await run(powerOn);
    expect(server.power).toBe('On');
  });

  test('one that is not offered is refused by name, with no substitute', async () => {
    const { server, run } = await bench({ power: 'On' });
    const action = server.documents.get('/redfish/v1/Systems/1')!.Actions['#ComputerSystem.Reset'];
    action['ResetType@Redfish.AllowableValues'] = ['On', 'ForceOff', 'PushPowerButton'];
    await expect(run(softOff)).rejects.toThrow(
      'does not offer GracefulShutdown; it offers On, ForceOff, Push',
    );
    expect(server.writes).toEqual([]);
  });
});

describe.each([
  ['same-state-conflict', 409],
  ['same-state-invalid', 400],
] as const)('7. %s', (quirk, status) => {
  test('a server already in that state gets no write', async () => {
    const { server, run } = await bench({ quirks: [quirk] });
    await run(powerOff);
    expect(server.writes).toEqual([]);
  });

  test('a refusal is success if the state matches', async () => {
    const { server, call, statuses } = await bench({ quirks: [quirk], power: 'On' });
    expect(
      await call((bmc) => bmc.ensurePower('off'), { beforeWrite: () => server.setPower('Off') }),
    ).toEqual({
      done: true,
    });
    expect(statuses('power-off')).toEqual([status]);
  });
});

describe('8. On refused just after Off', () => {
  test.each([
    ['power-on-conflict', 409],
    ['power-on-not-ready', 400],
  ] as const)('%s is retried', async (quirk, status) => {
    const { server, run, statuses, waits } = await bench({ quirks: [quirk], power: 'On' });
    await run(powerOff);
    await run(powerOn);
    expect(statuses('power-on')).toEqual([status, status, 204]);
    expect([waits, server.boots.length]).toEqual([[10_000, 10_000], 1]);
  });

  test('but not for ever', async () => {
    const { server, run } = await bench();
    server.fail('power-on', { status: 409, message: 'Not now.' });
    await expect(run(powerOn)).rejects.toThrow(/Not now.*gave up after 7 attempts/);
  });
});

describe('9. slow and ignored power changes', () => {
  test('PoweringOff is not off', async () => {
    const { server, call, run } = await bench({ power: 'On' });
    const letGo = server.holdPower();
    const first: any = await call((bmc) => bmc.ensurePower('off'));
    expect(await call((bmc) => bmc.ensurePower('off', first.memo))).toMatchObject({ done: false });
    expect((await call((bmc) => bmc.readState())).power).toBeUndefined();
    letGo();
    await run(powerOff, {}, first.memo);
    expect([server.power, server.writes.length]).toEqual(['Off', 1]);
  });

  test('a reboot is off, confirmed, then on', async () => {
    const { server, run } = await bench({ quirks: ['transitional-power'], power: 'On' });
    await run((bmc, memo) => bmc.ensurePower('soft off', memo));
    await run(powerOn);
    expect(server.writes.map(({ kind }) => kind)).toEqual(['soft-off', 'power-on']);
    expect([server.power, server.boots.length]).toEqual(['On', 1]);
  });

  test('an On that did nothing is sent again', async () => {
    const { server, run, statuses } = await bench({ quirks: ['first-power-on-ignored'] });
    await run(powerOn);
    expect([statuses('power-on'), server.boots.length]).toEqual([[204, 204], 1]);
  });

  test.each([
    [{}, 60],
    [{ power_state_change_timeout: '90' }, 90],
  ])('with %j the wait ends after %i s', async (driverInfo, seconds) => {
    const { server, run, waits } = await bench({ power: 'On' }, driverInfo);
    server.holdPower();
    await expect(run(powerOff)).rejects.toThrow(
      `Timed out after ${seconds} s waiting for power off (ForceOff): the BMC reports PoweringOff`,
    );
    expect(total(waits)).toBe(seconds * 1000);
  });

  test('an ignored or refused soft off fails by name, and is never forced', async () => {
    const { server, run } = await bench(
      { quirks: ['soft-off-ignored'], power: 'On' },
      { soft_power_off_timeout: 30 },
    );
    await expect(run(softOff)).rejects.toThrow(/30 s waiting for power soft off \(GracefulShutdown\)/);
    server.fail('soft-off', { status: 400, message: 'No.' });
    await expect(run(softOff)).rejects.toThrow(
      /refused to power soft off with GracefulShutdown \(HTTP 400: No/,
    );
    expect(server.writes.map(({ kind }) => kind)).toEqual(['soft-off', 'soft-off']);
  });
});

test('an NMI goes to a running server, and one whose answer is lost is not repeated', async () => {
  const { server, run } = await bench();
  await expect(run((bmc) => bmc.injectNmi())).rejects.toThrow(/the server is off/);
  server.setPower('On');
  await run((bmc) => bmc.injectNmi());
  server.hold('nmi', 'after').drop();
  await expect(run((bmc) => bmc.injectNmi())).rejects.toThrow(/may or may not/);
  expect(server.nmis).toBe(2);
});
