import { describe, expect, test, vi } from 'vitest';
import { createOutbound } from '../../../src/net/index.js';
import { BOOTED_ONCE, bench, driver, outbound, redirector } from '../../support/redfish/bench.js';

const SESSION = { redfish_auth_type: 'session' };

describe('1. logins', () => {
  test('go where the root says when Basic is not offered', async () => {
    const { server, call, sent } = await bench({ quirks: ['sessions-only'] });
    expect((await call((bmc) => bmc.readState())).power).toBe('off');
    expect(sent('login').map(({ path }) => path)).toEqual(['/redfish/v1/Sessions']);
    expect(server.openSessions).toBe(0);
  });

  test('do not change method after a network error', async () => {
    const { server, call } = await bench({}, SESSION);
    server.hold('login').drop();
    await expect(call((bmc) => bmc.readState())).rejects.toMatchObject({
      kind: 'unreachable',
      transient: true,
    });
    expect(server.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test('work where Context is not known', async () => {
    const { call, statuses } = await bench({ quirks: ['no-session-context'] }, SESSION);
    await call((bmc) => bmc.readState());
    expect(statuses('login')).toEqual([400, 201]);
  });

  test('a wrong password is named, and tried only once', async () => {
    const { server, call } = await bench({}, { redfish_password: 'not-it' });
    await expect(call((bmc) => bmc.readState())).rejects.toMatchObject({
      kind: 'credentials',
      transient: false,
      message: expect.stringMatching(/wrong user name or password/),
    });
    expect(server.requests.filter(({ status }) => status === 401)).toHaveLength(1);
  });
});

describe('2. sessions that vanish', () => {
  test('are opened again, and the request is replayed', async () => {
    const { server, call, sent } = await bench({ quirks: ['sessions-expire'] }, SESSION);
    expect((await call((bmc) => bmc.inspect())).macs).toEqual(server.macs);
    expect(sent('login').length).toBeGreaterThan(1);
    expect(server.openSessions).toBe(0);
  });

  test('are not opened again by a read that outlives its step', async () => {
    const { server, call } = await bench({}, SESSION);
    const { gate, late } = await call(async (bmc) => {
      await bmc.readState();
      const gate = server.hold('read');
      const late = Promise.allSettled([bmc.readState()]);
      await gate.reached;
      return { gate, late };
    });
    gate.release();
    await late;
    expect(server.openSessions).toBe(0);
  });

  test('nothing is cached across a password change', async () => {
    const { server, call } = await bench({}, SESSION);
    await call((bmc) => bmc.readState());
    server.setPassword('changed');
    await expect(call((bmc) => bmc.readState())).rejects.toMatchObject({ kind: 'credentials' });
    expect((await driver({ ...server.driverInfo, ...SESSION }).call((bmc) => bmc.readState())).power).toBe(
      'off',
    );
  });
});

describe('3. few session slots', () => {
  test('none is used by default', async () => {
    const { deploy, sent } = await bench({ quirks: ['few-sessions'] });
    await deploy();
    expect(sent('login')).toEqual([]);
  });

  test('one is used for a step, and closed even if the step fails or is aborted', async () => {
    const { server, call, sent } = await bench({ quirks: ['few-sessions'] }, SESSION);
    server.fail('power-on', { status: 405, times: 1 });
    await expect(call((bmc) => bmc.ensurePower('on'))).rejects.toMatchObject({ kind: 'refused' });
    expect([sent('login').length, server.openSessions]).toEqual([1, 0]);

    const abort = new AbortController();
    server.hold('power-on').reached.then(() => abort.abort(new Error('cancelled')));
    await expect(call((bmc) => bmc.ensurePower('on'), { signal: abort.signal })).rejects.toThrow('cancelled');
    expect(server.openSessions).toBe(0);
  });

  test("those left by killed steps are closed by the next, and other programs' are kept", async () => {
    const { server, call, driverInfo } = await bench({ quirks: ['few-sessions'] }, SESSION);
    const { redfish_username: UserName, redfish_password: Password } = server.driverInfo;
    const body = JSON.stringify({ UserName, Password });
    await fetch(`${server.address}/redfish/v1/SessionService/Sessions`, { method: 'POST', body });
    vi.resetModules();
    const otherProcess = await import('../../../src/products/ironic/redfish/index.js');
    for (let steps = 0; steps < 3; steps++) {
      await new Promise((killed, failed) =>
        otherProcess
          .withBmc({ outbound, driverInfo }, (bmc) =>
            bmc.readState().then(() => new Promise(() => killed(0))),
          )
          .catch(failed),
      );
    }
    expect(server.openSessions).toBe(4);
    await call((bmc) => bmc.readState());
    expect(server.openSessions).toBe(1);
  });

  test('a step that is still running keeps its own', async () => {
    const { call, sent } = await bench({}, SESSION);
    await call(async (bmc) => {
      await bmc.readState();
      await call((other) => other.readState());
      await bmc.readState();
    });
    expect(sent('login')).toHaveLength(2);
  });

  test('a full BMC is a transient fault, in its own words', async () => {
    const { server, call } = await bench({}, SESSION);
    server.fail('login', { status: 503, messageId: 'RAC0218' });
    await expect(call((bmc) => bmc.readState())).rejects.toMatchObject({
      transient: true,
      message: expect.stringContaining('RAC0218'),
    });
  });
});

describe('ETags', () => {
  test.each([
    ['4. from the header', ['etag-required'], [204]],
    ['4. from the body', ['etag-required', 'etag-in-body'], [204]],
    ['5. weak, verbatim', ['etag-required', 'etag-weak'], [204]],
    ['5. weak, stripped', ['etag-required', 'etag-weak-refused'], [412, 204]],
    ['5. never accepted', ['etag-weak', 'etag-always-refused'], [412, 412, 204]],
    ['5. empty', ['etag-empty'], [204]],
    ['5. weakened by compression', ['etag-required', 'etag-weakened'], [204]],
    ['5. identity refused', ['identity-refused'], [204]],
  ] as const)('%s', async (_, quirks, expected) => {
    const { run, statuses } = await bench({ quirks: [...quirks] });
    await run((bmc, memo) => bmc.ensureBoot({ device: 'pxe' }, memo));
    expect(statuses('boot')).toEqual(expected);
  });

  test('5. one that went out of date is fetched again', async () => {
    const { server, run, statuses } = await bench({ quirks: ['etag-required'] });
    await run((bmc, memo) => bmc.ensureBoot({ device: 'pxe' }, memo), {
      beforeWrite: () => server.setPower('On'),
    });
    expect(statuses('boot')).toEqual([412, 204]);
  });
});

describe('11. a busy BMC', () => {
  test.each([
    ['busy', 2000, /Try again shortly/],
    ['busy-500', undefined, /SYS518/],
  ] as const)('%s is transient', async (quirk, retryAfterMs, message) => {
    const { server, run, transients } = await bench({ quirks: [quirk] });
    await run((bmc, memo) => bmc.ensurePower('on', memo));
    expect(transients).toMatchObject([
      { kind: 'busy', retryAfterMs, message: expect.stringMatching(message) },
    ]);
    expect(server.boots).toHaveLength(1);
  });

  test.each([
    ['Tue, 01 Jan 2030 00:00:45 GMT', 45_000],
    ['86400', 120_000],
  ])('Retry-After: %s', async (retryAfter, retryAfterMs) => {
    const { server, call } = await bench();
    server.fail('read', { status: 503, retryAfter });
    await expect(call((bmc) => bmc.readState())).rejects.toMatchObject({ transient: true, retryAfterMs });
  });
});

describe('25. paged collections', () => {
  test('are followed to the end', async () => {
    const { server, call } = await bench({ quirks: ['paged-collections'] });
    expect(await call((bmc) => bmc.inspect())).toMatchObject({ macs: server.macs, properties: { cpus: 32 } });
  });

  test('but not round a loop, nor without end', async () => {
    const { server, call } = await bench();
    const systems = server.documents.get('/redfish/v1/Systems')!;
    systems['Members@odata.nextLink'] = '/redfish/v1/Systems';
    expect((await call((bmc) => bmc.readState())).system).toBe('/redfish/v1/Systems/1');
    server.onRequest = () => {
      systems['Members@odata.nextLink'] = `/redfish/v1/Systems?page=${server.requests.length}`;
    };
    await expect(call((bmc) => bmc.readState())).rejects.toThrow(/over 50 pages/);
  });
});

describe('26. two systems', () => {
  test('are listed, and neither is touched', async () => {
    const { server, deploy } = await bench({ quirks: ['two-systems'], power: 'On' });
    await expect(deploy()).rejects.toThrow(
      'has 2 systems; set redfish_system_id to one of: /redfish/v1/Systems/HGX_Baseboard_0, /redfish/v1/Systems/1',
    );
    expect(server.writes).toEqual([]);
  });

  test.each(['/redfish/v1/Systems/1', ' /redfish/v1/Systems/1/ ', 'redfish/v1/systems/1', '1', 1])(
    'redfish_system_id %j picks one',
    async (redfish_system_id) => {
      const { server, deploy } = await bench({ quirks: ['two-systems'] }, { redfish_system_id });
      await deploy();
      expect(server.boots).toEqual(BOOTED_ONCE);
    },
  );

  test.each([
    ['hgx_baseboard_0', /has no Reset action/],
    ['/redfish/v1/Systems/9', /has no system "\/redfish\/v1\/Systems\/9"; set .* one of/],
    ['/redfish/v1/Systems/', /has no system/],
    ['..', /has no system/],
  ])('redfish_system_id %j is refused', async (redfish_system_id, message) => {
    const { deploy } = await bench({ quirks: ['two-systems'] }, { redfish_system_id });
    await expect(deploy()).rejects.toThrow(message);
  });
});

describe('28. redirects', () => {
  test('that add a slash keep the method and body, on logins too', async () => {
    const { server, deploy, statuses } = await bench({ quirks: ['slash-redirect'] }, SESSION);
    await deploy();
    expect(statuses('power-on')).toEqual([301, 204]);
    expect(statuses('login').slice(0, 2)).toEqual([301, 201]);
    expect([server.boots, server.openSessions]).toEqual([BOOTED_ONCE, 0]);
  });

  test('to another port are followed', async () => {
    const { server } = await bench();
    await driver({ ...server.driverInfo, redfish_address: await redirector(server.address) }).deploy();
    expect(server.boots).toEqual(BOOTED_ONCE);
  });

  test('to another host are not', async () => {
    const { server } = await bench();
    const redfish_address = await redirector(server.address.replace('127.0.0.1', 'localhost'));
    await expect(driver({ ...server.driverInfo, redfish_address }).deploy()).rejects.toThrow(/another host/);
    expect(server.requests).toEqual([]);
  });

  test('a link to another host is read from the BMC itself', async () => {
    const { server, call } = await bench();
    const other = (await bench()).server;
    const elsewhere = other.address.replace('127.0.0.1', 'localhost');
    server.documents.get('/redfish/v1')!.Systems = { '@odata.id': `${elsewhere}/redfish/v1/Systems` };
    expect((await call((bmc) => bmc.readState())).power).toBe('off');
    expect(other.requests).toEqual([]);
  });
});

describe('30. odd error bodies', () => {
  test('an error body with a 200 is success', async () => {
    const { server, deploy, statuses } = await bench({ quirks: ['odd-errors'] });
    await deploy();
    expect([statuses('boot'), server.boots]).toEqual([[200], BOOTED_ONCE]);
  });

  test('a single ExtendedInfo with MessageID is read', async () => {
    const { deploy } = await bench({ quirks: ['odd-errors'], canFetch: () => false });
    await expect(deploy()).rejects.toMatchObject({ bmcMessage: 'CouldNotEstablishConnection' });
  });
});

describe('31. unreliable connections', () => {
  test('none is reused', async () => {
    const { server, deploy, transients } = await bench({ quirks: ['keep-alive-drops'] });
    await deploy();
    expect([transients, server.boots]).toEqual([[], BOOTED_ONCE]);
  });

  test('a write whose answer was lost is not repeated', async () => {
    const { server, deploy } = await bench({ quirks: ['lost-replies'], power: 'On' });
    await deploy();
    expect(server.writes.map(({ kind }) => kind)).toEqual(['power-off', 'insert', 'boot', 'power-on']);
    expect(server.boots).toEqual(BOOTED_ONCE);
  });

  test('a request that hangs times out', async () => {
    const { server, call } = await bench({}, { redfish_request_timeout: '0.05' });
    server.dead = 'hang';
    await expect(call((bmc) => bmc.readState())).rejects.toMatchObject({
      transient: true,
      message: `The BMC is unreachable: ${server.address} did not answer within 0.05 s`,
    });
  });
});

test('a dead BMC, a wrong path and a forbidden address are each named', async () => {
  const { server, emulator, call } = await bench();
  const closed = createOutbound({ localUse: false, allowList: undefined });
  await expect(call((bmc) => bmc.readState(), { outbound: closed })).rejects.toMatchObject({
    kind: 'address',
  });
  const misplaced = driver({ ...server.driverInfo, redfish_address: `${server.address}/console` });
  await expect(misplaced.deploy()).rejects.toThrow(/no Redfish service at .*\/console\//);
  await emulator.close();
  await expect(call((bmc) => bmc.readState())).rejects.toThrow(/unreachable: .* refused the connection/);
});

test("the BMC's message is quoted on one line, without secrets", async () => {
  const { server, deploy } = await bench();
  const message = `Bad\r\nlogin ${server.driverInfo.redfish_password} for https://me:pw@images.example/a.iso?sig=abc`;
  server.fail('insert', { status: 400, messageId: 'Bad', message });
  await expect(deploy()).rejects.toMatchObject({
    bmcMessage: 'Bad login ****** for https://******@images.example/a.iso?****** [Bad]',
  });
});
