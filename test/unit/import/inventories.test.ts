import { expect, test } from 'vitest';
import { adapt } from '../../../src/products/ironic/cli/import/adapt.js';
import { readDocument } from '../../../src/products/ironic/cli/import/sources/document.js';

const read = (text: string) => readDocument(text).entries.map((entry) => adapt(entry, undefined));

const NODE = {
  name: 'r1',
  driver: 'redfish',
  driver_info: {
    redfish_address: 'https://bmc1.example:8443/',
    redfish_username: '1001',
    redfish_password: ' 007',
  },
  ports: [{ address: '52:54:00:00:00:01' }],
  properties: { cpus: 8, memory_mb: 65536, local_gb: 400, cpu_arch: 'x86_64' },
};

const BIFROST = `
r1:
  driver: redfish
  driver_info:
    power: {redfish_address: "https://bmc1.example:8443/", redfish_username: 1001}
    redfish_password: " 007"
  nics: [{mac: "52:54:00:00:00:01"}]
  ipv4_address: 192.0.2.4
  properties: {cpu_arch: x86_64, ram: "65536", disk_size: 400, cpus: "8"}
`;

const instack = (node: object) => JSON.stringify({ 'ssh-user': 'stack', nodes: [node] });
const INSTACK = {
  ...{
    name: 'r1',
    pm_type: 'Redfish',
    pm_addr: 'bmc1.example',
    pm_port: '8443',
    pm_user: 1001,
    pm_password: ' 007',
  },
  ...{ mac: ['52:54:00:00:00:01'], cpu: '8', memory: 65536, disk: '400', arch: 'x86_64', _comment: 'rack 4' },
};

test.each([
  ["Bifrost's inventory", BIFROST, 'ipv4_address'],
  ['instackenv.json', instack(INSTACK), '_comment'],
])('%s gives the same node, and names what it leaves out', (_, text, unused) => {
  const [{ fields, notes, fault }, ...others] = read(text);
  expect([fields, notes, fault, others]).toEqual([NODE, [expect.stringContaining(unused)], undefined, []]);
});

test.each([
  'a: {driver: ipmi, driver_info: {ipmi_address: 192.0.2.1}}',
  'a: {driver: agent_ipmitool, driver_info: {power: {ipmi_address: 192.0.2.1}}}',
  'a: {driver_info: {ipmi_address: 192.0.2.1}}',
  instack({ ...INSTACK, pm_type: 'pxe_ipmitool' }),
  instack({ ...INSTACK, pm_type: undefined }),
])('%s has only IPMI', (text) => {
  expect(read(text)).toMatchObject([
    { fields: { name: expect.any(String) }, fault: expect.stringContaining('only IPMI') },
  ]);
});

test('a Dell server is taken only if it is driven over Redfish', () => {
  const [wsman] = read(instack({ ...INSTACK, pm_type: 'idrac' }));
  const [redfish] = read(instack({ ...INSTACK, pm_type: 'idrac', power_interface: 'idrac-redfish' }));
  expect([wsman.fault, redfish.fault, redfish.fields.driver]).toEqual([
    expect.stringContaining('only Redfish'),
    undefined,
    'idrac',
  ]);
});

test('a server that lends its settings is imported, and a bare template is not', () => {
  const text = `
defaults: &defaults {driver: redfish}
a: &a {<<: *defaults, driver_info: {redfish_address: a.example}}
b: {<<: *a, driver_info: {redfish_address: b.example}}`;
  expect(read(text).map(({ fields }) => fields.name)).toEqual(['a', 'b']);
});
