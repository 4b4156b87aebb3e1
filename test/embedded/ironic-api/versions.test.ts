import { expect, test } from 'vitest';
import { add, at, bodyOf, expectRefusal, randomMac, VERSION } from '../../support/ironic-api/api.js';
import { useIronicApi } from '../../support/ironic-api/suite.js';

const { service, api } = useIronicApi(
  {
    STATEHOUSE_CREDENTIALS: 'ops:operator:operator-secret-1234,eyes:reader:reader-secret-123456',
    STATEHOUSE_PUBLIC_URL: 'https://metal.example/ironic/',
    STATEHOUSE_ALLOWED_ADDRESSES: '127.0.0.1',
  },
  { authorization: 'Bearer operator-secret-1234' },
);

test('discovery needs no credentials, and links to the public address', async () => {
  expect(bodyOf(await service.get('/')).default_version).toMatchObject({
    min_version: '1.1',
    version: '1.110',
    links: [{ href: 'https://metal.example/ironic/v1/' }],
  });
  expect(bodyOf(await service.get('/v1/'))).not.toHaveProperty('allocations');
  expect(bodyOf(await service.get('/v1', at('1.52')))).toHaveProperty('allocations');
});

test("everything else does, and is refused in Ironic's envelope", async () => {
  const reader = { authorization: 'Bearer reader-secret-123456' };
  for (const path of ['/v1/nodes', '/nodes', '/v1/drivers']) expectRefusal(await service.get(path), 401);
  bodyOf(await service.get('/v1/nodes', reader));
  expectRefusal(await service.post('/v1/import/nodes', { driver: 'fake-hardware' }, reader), 403);
  expectRefusal(await api.get('nothing'), 404);
  expectRefusal(await api.put('nodes', {}), 405);
});

test('a BMC address that may not be contacted is not stored', async () => {
  const address = 'http://127.0.0.2:1';
  expectRefusal(
    await api.post('nodes', { driver: 'redfish', driver_info: { redfish_address: address } }),
    400,
    'refused',
  );
  const node = await api.node({ driver: 'redfish' });
  expectRefusal(
    await api.patch(`nodes/${node}`, [add('/driver_info', { redfish_address: address })]),
    400,
    'refused',
  );
  expectRefusal(
    await api.patch(`nodes/${node}`, [add('/driver_info/redfish_address', 'https://a:b@127.0.0.1')]),
    400,
    'credentials',
  );
});

test.each([
  ['', '1.1'],
  ['LATEST', '1.110'],
  ['1.50', '1.50'],
])('the version %j is served as %s', async (asked, served) => {
  expect((await api.get('nodes', at(asked))).headers.get(VERSION)).toBe(served);
});

test.each(['1.0', '1.111', '2.1', '1', 'banana'])(
  'the version %s is refused with the range that clients fall back on',
  async (asked) => {
    const answer = await api.get('nodes', at(asked));
    expectRefusal(answer, 406, '1.110');
    expect(answer.headers.get('x-openstack-ironic-api-maximum-version')).toBe('1.110');
    expect(answer.headers.get('x-openstack-ironic-api-minimum-version')).toBe('1.1');
  },
);

test.each([
  ['1.1', null],
  ['1.10', 'available'],
  ['1.11', 'enroll'],
])('at %s a new node is %s', async (version, state) => {
  expect(bodyOf(await api.post('nodes', { driver: 'fake-hardware' }, at(version)), 201).provision_state).toBe(
    state,
  );
});

test.each([
  ['name', 5, 'rack-1'],
  ['resource_class', 21, 'gold'],
  ['raid_interface', 31, 'no-raid'],
  ['automated_clean', 47, true],
  ['retired', 61, true],
  ['shard', 82, 's1'],
])('%s is hidden and refused before 1.%i', async (field, since, value) => {
  const path = `nodes/${await api.node()}`;
  const [before, from] = [at(`1.${since - 1}`), at(`1.${since}`)];
  expect(bodyOf(await api.get(path, before))).not.toHaveProperty(field);
  expectRefusal(
    await api.post('nodes', { driver: 'fake-hardware', [field]: value }, before),
    406,
    `1.${since}`,
  );
  expectRefusal(await api.patch(path, [add(`/${field}`, value)], before), 406);
  expectRefusal(await api.get(`nodes?fields=${field}`, before), 406);
  expectRefusal(await api.get(`nodes?sort_key=${field}`, before), 406);
  expect(bodyOf(await api.patch(path, [add(`/${field}`, value)], from))[field]).toBe(value);
});

test.each([
  ['portgroups', 23, 404],
  ['volume/targets', 32, 404],
  ['nodes/NODE/traits', 37, 406],
  ['conductors', 49, 404],
  ['allocations', 52, 404],
  ['deploy_templates', 55, 404],
  ['nodes/NODE/history', 78, 404],
  ['nodes?driver=redfish', 16, 406],
  ['nodes?detail=true', 43, 400],
  ['drivers?fields=name', 77, 406],
])('%s exists from 1.%i', async (template, since, status) => {
  const path = template.replace('NODE', await api.node());
  expectRefusal(await api.get(path, at(`1.${since - 1}`)), status, `1.${since}`);
  bodyOf(await api.get(path, at(`1.${since}`)));
});

test('an old version sees inspect wait as inspecting, and an old port', async () => {
  const node = await api.node({ driver_info: { fake_wait: 'inspect' } }, 'manage', 'inspect');
  expect(bodyOf(await api.get(`nodes/${node}/states`, at('1.38'))).provision_state).toBe('inspecting');
  const port = bodyOf(await api.post('ports', { node_uuid: node, address: randomMac() }, at('1.17')), 201);
  expect(Object.keys(port).sort()).toEqual([
    'address',
    'created_at',
    'extra',
    'links',
    'node_uuid',
    'updated_at',
    'uuid',
  ]);
});

test('every link of a node leads somewhere, the bookmarks too', async () => {
  const node = await api.show(`nodes/${await api.node()}`);
  const links = [node.links, node.ports, node.states, node.portgroups, node.volume].flat();
  expect(links).toHaveLength(10);
  const headers = { authorization: 'Bearer reader-secret-123456', ...at('latest') };
  for (const { href } of links)
    bodyOf(await service.get(href.replace('https://metal.example/ironic', ''), headers));
});

test('drivers and the one conductor', async () => {
  expect((await api.show('drivers')).drivers.map(({ name }: any) => name)).toEqual([
    'fake-hardware',
    'redfish',
    'idrac',
  ]);
  expect((await api.show('drivers/redfish')).enabled_deploy_interfaces).toContain('ramdisk');
  expect(await api.show('drivers/redfish/properties')).toHaveProperty('redfish_address');
  expectRefusal(await api.get('drivers/ipmi'), 404, 'redfish');
  const { conductor } = await api.show(`nodes/${await api.node()}`);
  expect(await api.show(`conductors/${conductor}`)).toMatchObject({
    alive: true,
    drivers: ['fake-hardware', 'redfish', 'idrac'],
  });
});
