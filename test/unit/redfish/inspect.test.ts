import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BmcError, checkBmc } from '../../../src/products/ironic/redfish/index.js';
import { bench, outbound } from '../../support/redfish/bench.js';

const GIB = 1024 ** 3;
const SYSTEM = '/redfish/v1/Systems/1';
const macs = ['52:54:00:aa:bb:01', '52:54:00:aa:bb:02'];

test('inspection gives properties, an inventory and MACs, and writes nothing', async () => {
  const { server, call } = await bench({ macs });
  const found = await call((bmc) => bmc.inspect());
  expect(found.properties).toEqual({
    cpus: 32,
    cpu_arch: 'x86_64',
    memory_mb: 65_536,
    local_gb: 479,
    vendor: 'Statehouse',
  });
  expect(found).toMatchObject({
    macs,
    inventory: {
      cpu: { count: 32, model_name: 'Emulated CPU', frequency: 3000 },
      memory: { physical_mb: 65_536 },
      disks: [{ name: 'Disk0', size: 480 * GIB, rotational: false }, { size: 960 * GIB }],
      interfaces: [{ name: 'NIC1', mac_address: macs[0], has_carrier: true }, { name: 'NIC2' }],
      system_vendor: { manufacturer: 'Statehouse', product_name: 'Emulated Server' },
      boot: { current_boot_mode: 'uefi' },
    },
  });
  expect(server.writes).toEqual([]);
});

test('local_gb prefers a RAID volume, and falls back to SimpleStorage', async () => {
  const { server, call } = await bench();
  const localGb = async () => (await call((bmc) => bmc.inspect())).properties.local_gb;
  const collectionOf = (name: string, member: object) => {
    server.documents.set(`${SYSTEM}/${name}/1`, member);
    server.documents.set(`${SYSTEM}/${name}`, { Members: [{ '@odata.id': `${SYSTEM}/${name}/1` }] });
    return { '@odata.id': `${SYSTEM}/${name}` };
  };
  server.documents.get(`${SYSTEM}/Storage/1`)!.Volumes = collectionOf('Volumes', {
    CapacityBytes: 1000 * GIB,
  });
  expect(await localGb()).toBe(999);
  server.documents.delete(`${SYSTEM}/Storage`);
  expect(await localGb()).toBeUndefined();
  const Devices = [{ CapacityBytes: GIB }, { CapacityBytes: 200 * GIB }];
  server.documents.get(SYSTEM)!.SimpleStorage = collectionOf('Simple', { Devices });
  expect(await localGb()).toBe(199);
});

describe('29. incomplete inventories', () => {
  test('only present CPUs, real disks and distinct host MACs count', async () => {
    const { call } = await bench({ macs, quirks: ['sparse-inventory'] });
    expect(await call((bmc) => bmc.inspect())).toMatchObject({
      macs,
      properties: { cpus: 32, cpu_arch: 'x86_64', local_gb: 479 },
      inventory: { disks: [{ name: 'Disk0' }], boot: { current_boot_mode: null } },
    });
  });

  test('a system with no EthernetInterfaces has no MACs', async () => {
    const { call } = await bench({ quirks: ['no-nics'] });
    expect(await call((bmc) => bmc.inspect())).toMatchObject({ macs: [], properties: { cpus: 32 } });
  });

  test('any value in any field gives a report or a typed error, never a crash', async () => {
    const { server } = await bench();
    const fields = [...server.documents.values()].flatMap((document) =>
      Object.keys(document).map((key) => ({ document, key })),
    );
    const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant({ '@odata.id': 'http://[' }));
    const damage = fc.array(fc.tuple(fc.constantFrom(...fields), junk), { minLength: 4, maxLength: 8 });
    const property = fc.asyncProperty(damage, async (changes) => {
      const saved = changes.map(([{ document, key }]) => [document, key, document[key]] as const);
      for (const [{ document, key }, value] of changes) document[key] = value;
      const report = await checkBmc({ outbound, driverInfo: server.driverInfo });
      for (const [document, key, value] of saved) document[key] = value;
      expect(['ready', 'blocked', 'unknown']).toContain(report.deploy);
    });
    await fc.assert(property, { seed: 29, numRuns: 30 });
  });

  test('a BMC that fails midway gives an error, not half an inventory', async () => {
    const { server, call } = await bench();
    server.fail(({ path }) => path.endsWith('NIC2'));
    await expect(call((bmc) => bmc.inspect())).rejects.toBeInstanceOf(BmcError);
  });
});

test("MACs are found on the chassis's adapters, unless other servers share that chassis", async () => {
  const { call, server } = await bench({ macs, quirks: ['macs-on-adapters'] });
  expect((await call((bmc) => bmc.inspect())).inventory.interfaces).toEqual([
    { name: 'Slot1/1', mac_address: macs[0], has_carrier: true, speed_mbps: null },
    { name: 'Slot1/2', mac_address: macs[1], has_carrier: null, speed_mbps: null },
  ]);
  const ComputerSystems = [SYSTEM, '/redfish/v1/Systems/2'].map((path) => ({ '@odata.id': path }));
  server.documents.get('/redfish/v1/Chassis/1')!.Links = { ComputerSystems };
  expect((await call((bmc) => bmc.inspect())).macs).toEqual([]);
});

test('a value that we do not know is unknown', async () => {
  const { call, server } = await bench();
  Object.assign(server.documents.get(`${SYSTEM}/Processors/CPU1`)!, {
    TotalThreads: null,
    InstructionSet: null,
    ProcessorArchitecture: 'ARM',
  });
  server.documents.get(`${SYSTEM}/Storage/1/Drives/Disk0`)!.MediaType = 'Optane';
  const { properties, inventory } = await call((bmc) => bmc.inspect());
  expect([properties.cpus, properties.cpu_arch, inventory.disks[0]!.rotational]).toEqual([
    undefined,
    undefined,
    null,
  ]);
});

test.each(['/login.html', '/api/v2'])('an address with the path %s is blamed', async (path) => {
  const { server } = await bench();
  server.documents.set('/api/v2', { version: 2 });
  const driverInfo = { ...server.driverInfo, redfish_address: server.address + path };
  const { findings } = await checkBmc({ outbound, driverInfo });
  expect(findings[0]!.detail).toMatch(/no Redfish service at .*check redfish_address/);
});
