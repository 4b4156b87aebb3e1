import { expect, test } from 'vitest';
import { add, at, bodyOf, expectRefusal, randomMac, randomName } from '../../support/ironic-api/api.js';
import { useSite } from '../../support/provisioning/site.js';

const site = useSite();
const before = (minor: number) => at(`1.${minor - 1}`);
const from = (minor: number) => at(`1.${minor}`);
const uuids = (items: any[]) => items.map(({ uuid }) => uuid);

test.each([
  ['nodes', 'parent_node', 83],
  ['nodes', 'firmware_interface', 86],
  ['nodes', 'service_step', 87],
  ['nodes', 'disable_power_off', 95],
  ['nodes', 'instance_name', 104],
  ['nodes', 'health', 109],
  ['ports', 'name', 88],
  ['ports', 'description', 97],
  ['ports', 'vendor', 100],
  ['ports', 'category', 101],
  ['portgroups', 'physical_network', 102],
  ['portgroups', 'category', 103],
])('%s have %s from 1.%d', async (resource, field, minor) => {
  const { api } = site;
  const node_uuid = await api.node();
  const uuid =
    resource === 'nodes' ? node_uuid : (await api.create(resource, { node_uuid, address: randomMac() })).uuid;
  const path = `${resource}/${uuid}`;
  expect(bodyOf(await api.get(path, from(minor)))).toHaveProperty(field);
  expect(bodyOf(await api.get(path, before(minor)))).not.toHaveProperty(field);
  expectRefusal(await api.get(`${path}?fields=${field}`, before(minor)), 406, `1.${minor}`);
});

test.each([
  ['nodes/NODE/children', 83, 404, 200],
  ['nodes?include_children=true', 83, 406, 200],
  ['nodes/NODE/firmware', 86, 404, 200],
  ['runbooks', 92, 404, 400],
  ['nodes/NODE/vmedia', 93, 404, 400],
  ['inspection_rules/any', 96, 404, 400],
  ['ports?conductor_groups=a', 99, 406, 200],
  ['portgroups?shard=a', 106, 406, 200],
])('%s comes with 1.%d', async (template, minor, refusal, status) => {
  const path = template.replace('NODE', await site.api.node());
  expectRefusal(await site.api.get(path, before(minor)), refusal, `1.${minor}`);
  const answer = await site.api.get(path, from(minor));
  expect([answer.status, answer.text.includes('disabled or not implemented')]).toEqual([
    status,
    status === 400,
  ]);
});

test('a suffix, a header and a part of validation depend on the version', async () => {
  const { api } = site;
  const name = randomName();
  await api.node({ name });
  expect([
    (await api.get(`nodes/${name}.json`, before(91))).status,
    (await api.get(`nodes/${name}.json`, from(91))).status,
  ]).toEqual([200, 404]);
  const [old, later] = [await api.get('nodes', before(107)), await api.get('nodes', from(107))];
  expect([old, later].map(({ headers }) => headers.get('x-openstack-request-id'))).toEqual([
    null,
    later.headers.get('openstack-request-id'),
  ]);
  expect(bodyOf(await api.get(`nodes/${name}/validate`, before(86)))).not.toHaveProperty('firmware');
  expect((await api.show(`nodes/${name}/validate`)).firmware).toEqual({ result: true });
  expectRefusal(
    await api.provision(name, 'clean', { runbook: 'CUSTOM_A' }),
    400,
    'does not support runbooks',
  );
});

test('a child is listed only on request, and keeps its parent from being deleted or becoming its child', async () => {
  const { api } = site;
  const [name, resource_class] = [randomName(), randomName()];
  const parent = await api.node({ name, resource_class });
  const child = await api.node({ parent_node: name, resource_class });
  const listed = async (query: string) =>
    uuids(await api.all(`nodes?limit=1&resource_class=${resource_class}${query}`));
  expect([
    await listed(''),
    await listed('&include_children=true'),
    await listed(`&parent_node=${name}`),
  ]).toEqual([[parent], [parent, child], [child]]);
  expect((await api.show(`nodes/${name}/children`)).children).toEqual([child]);
  expectRefusal(await api.patch(`nodes/${parent}`, [add('/parent_node', child)]), 400, 'within itself');
  expectRefusal(await api.patch(`nodes/${child}`, [add('/parent_node', 'nobody')]), 400, 'nobody');
  expectRefusal(await api.delete(`nodes/${parent}`), 409, child);
});

test('instance_name follows display_name, and goes with the instance', async () => {
  const { api } = site;
  const [uuid, name] = [await api.node({}, 'manage', 'provide'), randomName()];
  expect(
    bodyOf(await api.patch(`nodes/${uuid}`, [add('/instance_info/display_name', name)])).instance_name,
  ).toBe(name);
  expect(uuids(await api.all(`nodes?instance_name=${name}`))).toEqual([uuid]);
  await api.drive(uuid, 'active', 'deleted');
  expect((await api.show(`nodes/${uuid}`)).instance_name).toBeNull();
});

test("ports have names, name their node, and follow their group's physical network", async () => {
  const { api } = site;
  const [node, name, group] = [randomName(), randomName(), randomName()];
  const node_uuid = await api.node({ name: node, conductor_group: group });
  const { uuid: portgroup_uuid } = await api.create('portgroups', { node_uuid });
  const port = { node_ident: node, address: randomMac(), name, portgroup_uuid, description: 'To the Spine' };
  expectRefusal(await api.post('ports', port, before(94)), 406, '1.94');
  const { uuid } = await api.create('ports', port);
  expectRefusal(await api.post('ports', { ...port, address: randomMac() }), 409, 'already exists');
  bodyOf(await api.patch(`portgroups/${portgroup_uuid}`, [add('/physical_network', 'blue')]));
  expect(await api.show(`ports/${name}`)).toMatchObject({ uuid, node_uuid, physical_network: 'blue' });
  expectRefusal(await api.patch(`ports/${name}`, [add('/physical_network', 'red')]), 409, 'blue');
  expect(uuids(await api.all(`ports?conductor_groups=none,${group}&description_contains=spine`))).toEqual([
    uuid,
  ]);
  expect(uuids(await api.all(`portgroups?conductor_groups=${group}`))).toEqual([portgroup_uuid]);
  const vtep = { port_id: 'a', 'vtep-logical-switch': 'b', 'vtep-physical-switch': 'c' };
  expectRefusal(await api.patch(`ports/${name}`, [add('/local_link_connection', vtep)]), 400, 'OVN');
});
