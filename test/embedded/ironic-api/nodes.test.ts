import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import {
  add,
  at,
  bodyOf,
  expectRefusal,
  randomName,
  remove,
  UNKNOWN_UUID,
} from '../../support/ironic-api/api.js';
import { useIronicApi } from '../../support/ironic-api/suite.js';

const { api } = useIronicApi();
const FAKE = { driver: 'fake-hardware' };

describe('creating', () => {
  test('a node is found by its name, and by its UUID in any letter case', async () => {
    const [name, uuid] = [randomName(), randomUUID()];
    const answer = await api.post('nodes', { ...FAKE, name, uuid: uuid.toUpperCase(), maintenance: 'yes' });
    expect(bodyOf(answer, 201)).toMatchObject({
      uuid,
      provision_state: 'enroll',
      maintenance: true,
      updated_at: null,
    });
    expect(answer.headers.get('location')).toMatch(`/v1/nodes/${uuid}`);
    for (const ident of [name, uuid.toUpperCase()])
      expect((await api.show(`nodes/${ident}`)).uuid).toBe(uuid);
    expectRefusal(await api.post('nodes', { ...FAKE, uuid }), 409, 'already exists');
  });

  test.each(['__proto__', 'constructor', 'ports', 'a.json'])('%s is just a name', async (name) => {
    const uuid = await api.node({ name });
    expect((await api.show(`nodes/${name}`)).uuid).toBe(uuid);
  });

  test.each([
    [{}, 'driver: is required'],
    [{ driver: 'ipmi' }, 'no driver "ipmi"'],
    [{ ...FAKE, boot_interface: 'pxe' }, 'no boot interface "pxe"'],
    [{ ...FAKE, name: 'a/b' }, 'name: must be'],
    [{ ...FAKE, name: 'detail' }, 'reserved'],
    [{ ...FAKE, name: UNKNOWN_UUID }, 'look like a UUID'],
    [{ ...FAKE, provision_state: 'active' }, 'provision_state'],
    [{ ...FAKE, extra: [] }, 'extra: must be an object'],
    [{ ...FAKE, chassis_uuid: UNKNOWN_UUID }, 'could not be found'],
    [{ ...FAKE, network_data: { links: [] } }, 'needs links and networks'],
    [{ ...FAKE, driver_info: { redfish_password: '******' } }, 'the mask'],
    [
      { ...FAKE, driver_info: { redfish_address: 'https://root:hunter2@bmc.example' } },
      'must not hold credentials',
    ],
    [{ ...FAKE, driver_info: { redfish_address: 'https://root:hunter2/@bmc.example' } }, 'credentials'],
    [{ ...FAKE, driver_info: { redfish_address: ['https://root:hunter2@bmc.example'] } }, 'credentials'],
    ['{"driver": ', 'not valid JSON'],
    [[], 'expected object'],
  ])('%j is refused', async (body, cause) => {
    const answer = await api.post('nodes', body);
    expectRefusal(answer, 400, cause);
    expect(answer.text).not.toContain('hunter2');
  });

  test.each([
    ['cifs://ada@corp.example:hunter2@files.example/a.iso', '******'],
    ['cifs://ada:hunter#2@files.example/a.iso', '******'],
    ['https://ada:hunter/2@images.example/a.iso', '******'],
    ['https://images.example:8443/os@2.iso'],
    ['https://[2001:db8::a]:8443/os@2.iso'],
  ])('the URL %s is masked only if it holds a password', async (boot_iso, shown = boot_iso) => {
    const node = await api.create('nodes', { ...FAKE, instance_info: { boot_iso } });
    expect(node.instance_info).toEqual({ boot_iso: shown });
  });

  test('a node over the size limit is refused', async () => {
    expectRefusal(await api.post('nodes', { ...FAKE, extra: { big: 'x'.repeat(300_000) } }), 413, 'limit');
  });
});

describe('patching', () => {
  const patch = (node: string, ...operations: object[]) => api.patch(`nodes/${node}`, operations);

  test('a patch applies whole or not at all', async () => {
    const node = await api.node({ extra: { list: [1, 3] }, description: 'old' });
    const changed = bodyOf(
      await patch(node, add('/extra/list/1', 2), add('/extra/a~1b', 0), remove('/description')),
    );
    expect(changed).toMatchObject({ extra: { list: [1, 2, 3], 'a/b': 0 }, description: null });
    expectRefusal(await patch(node, add('/description', 'new'), remove('/extra/nope')), 400, '"/extra/nope"');
    expect(await api.show(`nodes/${node}`)).toEqual(changed);
  });

  test.each([
    [add('/provision_state', 'active'), 'cannot be patched'],
    [add('/extra/__proto__', {}), '__proto__'],
    [add('/extra/constructor/name', 1), 'no "constructor"'],
    [remove('/driver'), 'driver: is required'],
    [{ op: 'move', path: '/name' }, 'add, replace or remove'],
    [{ op: 'add', path: '/name' }, 'needs a value'],
    [add('/protected_reason', 'x'), 'only when protected'],
  ])('%j is refused', async (operation, cause) => {
    expectRefusal(await patch(await api.node(), operation), 400, cause);
  });

  test('renaming frees the old name', async () => {
    const [name, other] = [randomName(), randomName()];
    const [first, second] = [await api.node({ name }), await api.node()];
    expectRefusal(await patch(second, add('/name', name)), 409, first);
    bodyOf(await patch(first, add('/name', other)));
    bodyOf(await patch(second, add('/name', name)));
    expect((await api.show(`nodes/${name}`)).uuid).toBe(second);
  });

  test('a new driver needs its own interfaces, or reset_interfaces', async () => {
    const node = await api.node();
    const change = [add('/driver', 'redfish'), add('/deploy_interface', 'ramdisk')];
    expectRefusal(await patch(node, ...change), 400, 'reset_interfaces');
    expect(bodyOf(await api.patch(`nodes/${node}?reset_interfaces=true`, change))).toMatchObject({
      power_interface: 'redfish',
      deploy_interface: 'ramdisk',
    });
    expectRefusal(await api.patch(`nodes/${node}?reset_interfaces=true`, []), 400, 'change of driver');
  });

  test('a deployed node keeps its interfaces, class and instance, unless it is in maintenance', async () => {
    const node = await api.node({ resource_class: 'gold', instance_uuid: randomUUID() }, 'manage', 'adopt');
    expectRefusal(await patch(node, add('/raid_interface', 'no-raid')), 409, 'raid_interface');
    expectRefusal(await patch(node, add('/resource_class', 'tin')), 409, 'resource_class');
    expectRefusal(await patch(node, add('/instance_uuid', randomUUID())), 409, 'is associated');
    bodyOf(await api.put(`nodes/${node}/maintenance`, { reason: 'fan' }), 202);
    expect(bodyOf(await patch(node, add('/raid_interface', 'no-raid'))).maintenance_reason).toBe('fan');
    expect(bodyOf(await patch(node, add('/maintenance', false))).maintenance_reason).toBeNull();
  });

  test('while a node is being deployed, only its driver_info can change', async () => {
    const node = await api.node({ driver_info: { fake_wait: 'deploy' } }, 'manage', 'provide', 'active');
    expectRefusal(await patch(node, add('/extra/a', 1)), 409, 'wait call-back');
    expect(bodyOf(await patch(node, add('/driver_info/a', 1))).driver_info.a).toBe(1);
  });

  test('a protected node cannot be torn down, and a retired one is not offered again', async () => {
    const node = await api.node({}, 'manage', 'provide');
    expectRefusal(await patch(node, add('/protected', true)), 409, 'protected');
    expectRefusal(await patch(node, add('/retired', true)), 409, 'retired');
    await api.drive(node, 'active');
    bodyOf(
      await patch(node, add('/protected', true), add('/protected_reason', 'db'), add('/retired', 'True')),
    );
    expectRefusal(await api.provision(node, 'deleted'), 403);
    expect(bodyOf(await patch(node, remove('/protected'))).protected_reason).toBeNull();
    await api.drive(node, 'deleted');
    expect((await api.show(`nodes/${node}`)).provision_state).toBe('manageable');
  });
});

describe('verbs', () => {
  const STEP = {
    interface: 'bios',
    step: 'apply_configuration',
    args: { settings: [{ name: 'Turbo mode', value: 'on' }] },
  };

  test.each([
    [{}, 'target: is required'],
    [{ target: 'fly' }, 'fly'],
    [{ target: 'clean' }, 'needs clean_steps'],
    [{ target: 'clean', clean_steps: [{ step: 'x' }] }, 'clean_steps.0.interface'],
    [{ target: 'provide', clean_steps: [STEP] }, 'only with the target clean'],
    [{ target: 'rescue', rescue_password: ' ' }, 'needs rescue_password'],
    [{ target: 'active', configdrive: 'not base64!' }, 'configdrive'],
  ])('%j is refused', async (body, cause) => {
    const node = await api.node({}, 'manage');
    expectRefusal(await api.put(`nodes/${node}/states/provision`, body), 400, cause);
    expect((await api.show(`nodes/${node}/states`)).provision_state).toBe('manageable');
  });

  test('a clean step leaves its BIOS settings', async () => {
    const node = await api.node({}, 'manage');
    bodyOf(await api.provision(node, 'clean', { clean_steps: [STEP] }), 202);
    await api.settled(node);
    const [setting] = (await api.show(`nodes/${node}/bios`)).bios;
    expect(setting).toMatchObject({ name: 'Turbo mode', value: 'on' });
    expect(await api.show(setting.links[0].href.split('/v1/')[1])).toMatchObject({
      'Turbo mode': { value: 'on', read_only: null },
    });
    expectRefusal(await api.get(`nodes/${node}/bios/nope`), 404);
  });

  test("a deployment runs the templates that its instance's traits name", async () => {
    await api.create('deploy_templates', { name: 'CUSTOM_TURBO', steps: [{ ...STEP, priority: 150 }] });
    const node = await api.node({ instance_info: { traits: ['CUSTOM_TURBO'] } }, 'manage', 'provide');
    expectRefusal(await api.provision(node, 'active'), 400, 'CUSTOM_TURBO');
    bodyOf(await api.put(`nodes/${node}/traits/CUSTOM_TURBO`), 204);
    await api.drive(node, 'active');
    expect((await api.show(`nodes/${node}/bios?fields=name`)).bios).toMatchObject([{ name: 'Turbo mode' }]);
  });

  test('service and unhold are accepted at the newest version only', async () => {
    const node = await api.node({}, 'manage', 'adopt');
    const body = { target: 'service', service_steps: [{ interface: 'deploy', step: 'hold' }, STEP] };
    expectRefusal(await api.put(`nodes/${node}/states/provision`, body, at('1.81')), 406, '1.82');
    bodyOf(await api.put(`nodes/${node}/states/provision`, body), 202);
    expect((await api.settled(node)).provision_state).toBe('service hold');
    await api.drive(node, 'unhold');
    expect((await api.show(`nodes/${node}`)).provision_state).toBe('active');
  });

  test('so is abort in wait call-back', async () => {
    const node = await api.node({ driver_info: { fake_wait: 'deploy' } }, 'manage', 'provide', 'active');
    expectRefusal(
      await api.put(`nodes/${node}/states/provision`, { target: 'abort' }, at('1.81')),
      406,
      '1.82',
    );
    await api.drive(node, 'abort');
    expect((await api.show(`nodes/${node}`)).provision_state).toBe('deploy failed');
  });
});

describe('the rest of a node', () => {
  test('traits', async () => {
    const path = `nodes/${await api.node()}/traits`;
    bodyOf(await api.put(path, { traits: ['HW_CPU_X86_VMX', 'CUSTOM_B', 'CUSTOM_B'] }), 204);
    await Promise.all(['CUSTOM_A', 'CUSTOM_C'].map((trait) => api.put(`${path}/${trait}`)));
    bodyOf(await api.delete(`${path}/CUSTOM_C`), 204);
    expectRefusal(await api.delete(`${path}/CUSTOM_C`), 404);
    expectRefusal(await api.put(`${path}/custom_a`), 400, 'CUSTOM_');
    expectRefusal(
      await api.put(path, { traits: Array.from({ length: 51 }, (_, index) => `CUSTOM_${index}`) }),
      400,
      '51',
    );
    expect(await api.show(path)).toEqual({ traits: ['CUSTOM_A', 'CUSTOM_B', 'HW_CPU_X86_VMX'] });
  });

  test('VIFs', async () => {
    const path = `nodes/${await api.node()}/vifs`;
    bodyOf(await api.post(path, { id: 'vif-1' }), 204);
    expectRefusal(await api.post(path, { id: 'vif-1' }), 409);
    expect(await api.show(path)).toEqual({ vifs: [{ id: 'vif-1' }] });
    bodyOf(await api.delete(`${path}/vif-1`), 204);
    expectRefusal(await api.delete(`${path}/vif-1`), 400);
  });

  test('power, boot device, boot mode, secure boot and the indicator', async () => {
    const node = await api.node();
    await api.power(node, 'power on');
    bodyOf(await api.put(`nodes/${node}/states/boot_mode`, { target: 'uefi' }), 202);
    bodyOf(await api.put(`nodes/${node}/states/secure_boot`, { target: 'true' }), 202);
    bodyOf(
      await api.put(`nodes/${node}/management/boot_device`, { boot_device: 'pxe', persistent: true }),
      204,
    );
    bodyOf(await api.put(`nodes/${node}/management/indicators/led@system`, { state: 'blinking' }), 204);
    expect(await api.show(`nodes/${node}/states`)).toMatchObject({
      power_state: 'power on',
      boot_mode: 'uefi',
      secure_boot: true,
    });
    expect(await api.show(`nodes/${node}/management/boot_device`)).toEqual({
      boot_device: 'pxe',
      persistent: true,
    });
    expect(await api.show(`nodes/${node}/management/indicators/led@system`)).toEqual({ state: 'blinking' });
  });

  test("what a driver lacks gets Ironic's answer for it", async () => {
    const node = await api.node({ driver: 'redfish', vendor_interface: 'no-vendor' });
    const raid = { logical_disks: [{ size_gb: 'MAX', raid_level: '1' }] };
    expectRefusal(
      await api.put(`nodes/${node}/states/console`, { enabled: true }),
      400,
      'does not support console',
    );
    expectRefusal(await api.put(`nodes/${node}/states/raid`, raid), 404, 'does not support raid');
    expectRefusal(
      await api.post(`nodes/${node}/vendor_passthru?method=x`, {}),
      400,
      'does not support vendor',
    );
    expect((await api.show(`nodes/${node}/validate`)).power).toEqual({
      result: false,
      reason: expect.stringContaining('redfish_address'),
    });
  });

  test('history pages in order, and each event can be shown', async () => {
    const node = await api.node({ driver_info: { fake_fail: 'inspect' } }, 'manage', 'inspect');
    const events = await api.all(`nodes/${node}/history?limit=2&detail=true`, 'history');
    expect(events.map(({ event }) => event).slice(0, 3)).toEqual([
      'create: enroll',
      'manage: enroll -> verifying',
      'done: verifying -> manageable',
    ]);
    expect(events.at(-1)).toMatchObject({ severity: 'ERROR', event_type: 'inspecting' });
    expect(await api.show(`nodes/${node}/history/${events[1].uuid}`)).toEqual(events[1]);
    expectRefusal(await api.get(`nodes/${node}/history/${UNKNOWN_UUID}`), 404);
    expectRefusal(await api.get(`nodes/${node}/inventory`), 404, 'Inspect it');
  });
});
