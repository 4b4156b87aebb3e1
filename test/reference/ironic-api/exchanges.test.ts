import { expect, onTestFinished, test } from 'vitest';
import { startEmulator } from '../../../src/products/ironic/redfish/emulator/index.js';
import { add, at, faultOf } from '../../support/ironic-api/api.js';
import { useIronicApi } from '../../support/ironic-api/suite.js';
import { type Answer, eventually } from '../../support/service.js';
import { differences, type Exchange, recording, restingPoint } from './recording.js';

const RECORDED_URL = 'http://127.0.0.1:6385';
const RANDOM_UUID = /(?!00000000-)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}\+00:00/g;

/** Every exchange that we answer differently. docs/ironic-api.md lists each. */
const EXPECTED: Record<string, string[]> = {
  'create with owner (refused under noauth)': ['status: 201, not 400'],
  'create with malformed JSON': ['status: 400, not 500'],
  'ports of node by name': ['status: 200, not 404'],
  'unknown conductor group': ['status: 201, not 400'],
  'error with Accept xml': ['status: 404, not 406'],
  'drivers?detail=true': [
    'drivers.1.default_boot_interface: "redfish-virtual-media", not "pxe"',
    'drivers.1.default_vendor_interface: "redfish", not "no-vendor"',
  ],
};

/** Differences in many exchanges, which the manual lists too. */
const EXPECTED_ANYWHERE = [
  // The recorded Ironic spoke up to 1.82, and had no idrac driver enabled.
  /version: "1\.110", not "1\.82"$/,
  /^(conductors\.0\.)?drivers\.2: ("idrac"|present), not absent$/,
  /^reservation: null,/,
  /^instance_info\.(image_type|(hashed_)?rescue_password): absent,/,
  /^(history\.0\.)?user: "local", not null/,
];

const { service, api } = useIronicApi();

/** Leaves out what differs between two runs of Ironic itself, and the texts that are our own. */
function comparable(value: unknown, url: string): unknown {
  const text = JSON.stringify(value ?? null)
    .replaceAll(url, '')
    .replace(RANDOM_UUID, 'uuid')
    .replace(TIME, 'time')
    .replaceAll('conductor-1', 'statehouse');
  return JSON.parse(text, (key, item) => {
    if (['last_error', 'reason', 'event'].includes(key)) return item === null ? null : typeof item;
    if (key === 'driver_internal_info' || /^enabled_\w+_interfaces$/.test(key)) return typeof item;
    if (key === 'description' && /Ironic/.test(item)) return typeof item;
    if (key === 'next') return new URL(item, url).searchParams.get('marker');
    if (key === 'history') return item.filter((event: any) => event.severity === 'ERROR');
    return item?.rel === 'describedby' ? item.rel : item;
  });
}

function send({
  method,
  path,
  microversion,
  requestHeaders,
  requestBody,
  requestRaw,
}: Exchange): Promise<Answer> {
  const headers = { ...(microversion === null ? {} : at(microversion)), ...requestHeaders };
  return service.request(
    method,
    path.replace('conductor-1', 'statehouse'),
    requestRaw ?? requestBody,
    headers,
  );
}

async function replay(exchange: Exchange): Promise<string[]> {
  const answer = await send(exchange);
  const found = differences(answer.status, exchange.status, 'status');
  if (answer.status === 201 && exchange.status !== 201) await api.delete(`nodes/${answer.body.uuid}`);
  if (answer.status === 201 && exchange.path === '/v1/allocations')
    await eventually(async () =>
      expect((await api.show(`allocations/${answer.body.uuid}`)).state).not.toBe('allocating'),
    );
  if (exchange.settled) {
    const node = await api.settled(exchange.path.split('/')[3] ?? answer.body.uuid);
    found.push(...differences(restingPoint(node), restingPoint(exchange.settled), 'settled'));
  }
  if (answer.status !== exchange.status) return found;
  if (answer.status >= 400) {
    expect(faultOf(answer), exchange.name).not.toBe('');
    return found;
  }
  // A driver's properties are help texts, for the keys that our own driver reads.
  if (exchange.path.endsWith('/properties'))
    return differences(typeof answer.body.redfish_address, 'string', 'help');
  const names = Object.keys(exchange.headers).filter((name) => name !== 'openstack-request-id');
  const headers = Object.fromEntries(names.map((name) => [name, answer.headers.get(name)]));
  const recorded = Object.fromEntries(names.map((name) => [name, exchange.headers[name]]));
  return [
    ...found,
    ...differences(comparable(headers, service.url), comparable(recorded, RECORDED_URL), 'headers'),
    ...differences(comparable(answer.body, service.url), comparable(exchange.body, RECORDED_URL)),
  ];
}

async function replayAll(exchanges: Exchange[]): Promise<Record<string, string[]>> {
  const found: Record<string, string[]> = {};
  for (const exchange of exchanges) {
    const lines = (await replay(exchange)).filter(
      (line) => !EXPECTED_ANYWHERE.some((known) => known.test(line)),
    );
    if (lines.length > 0) found[exchange.name] = lines;
  }
  return found;
}

/** The exchanges, with our own ids and addresses in place of the recorded ones. */
function rewritten(exchanges: Exchange[], replacements: [RegExp | string, string][]): Exchange[] {
  return JSON.parse(
    replacements.reduce((text, [from, to]) => text.replaceAll(from, to), JSON.stringify(exchanges)),
  );
}

test("Ironic's recorded exchanges get the same statuses, headers, values and final states", async () => {
  expect(recording.exchanges).toHaveLength(273);
  expect(await replayAll(recording.exchanges)).toEqual(EXPECTED);
});

test('so do those with nodes that have failed or are waiting', async () => {
  const exchanges: Exchange[] = recording.scriptedExchanges;
  const [failed, deployWait, cleanWait, inspectWait] = new Set(
    exchanges.map(({ path }) => path.split(/[/?]/)[3]!),
  );
  const stopped = async (option: string, operation: string, ...verbs: string[]) => {
    const node = await api.node({}, ...verbs.slice(0, -1));
    await api.patch(`nodes/${node}`, [add(`/driver_info/${option}`, operation)]);
    const steps =
      verbs.at(-1) === 'clean' ? { clean_steps: [{ interface: 'deploy', step: 'erase_devices' }] } : {};
    await api.provision(node, verbs.at(-1)!, steps);
    return node;
  };
  const ourFailed = await stopped('fake_fail', 'deploy', 'manage', 'provide', 'active');
  const { history } = await api.show(`nodes/${ourFailed}/history`);
  const replacements: [string, string][] = [
    [failed!, ourFailed],
    [exchanges[0]!.body.history[0].uuid, history.find((event: any) => event.severity === 'ERROR').uuid],
    [deployWait!, await stopped('fake_wait', 'deploy', 'manage', 'provide', 'active')],
    [cleanWait!, await stopped('fake_wait', 'clean', 'manage', 'clean')],
    [inspectWait!, await stopped('fake_wait', 'inspect', 'manage', 'inspect')],
  ];
  const found = await replayAll(rewritten(exchanges, replacements));
  // Ironic needed a driver of its own to fail and wait, where we use options of fake-hardware.
  const ofTheDriver = /^(driver|driver_info\.fake_\w+|extra\.script|(clean|deploy)_step\.\w+|\w+_interface):/;
  expect(
    Object.values(found)
      .flat()
      .filter((line) => !ofTheDriver.test(line)),
  ).toEqual([]);
});

test('so do those with a Redfish server', async () => {
  const emulator = await startEmulator();
  onTestFinished(() => emulator.close());
  const server = emulator.add({
    username: 'admin',
    password: 'example',
    identity: { manufacturer: 'Sushy Emulator' },
    quirks: ['no-http-boot'],
  });
  // The recorded server could not be inspected either.
  server.fail(({ path }) => path.includes('/Processors'), { status: 400 });
  const { driverInfo } = server;
  const settings = { driver: 'redfish', automated_clean: false };
  await api.create('nodes', { ...settings, name: 'no-info' });
  const badSystem = { ...driverInfo, redfish_system_id: '/redfish/v1/Systems/nope' };
  await api.create('nodes', { ...settings, name: 'bad-system', driver_info: badSystem });
  const exchanges = rewritten(recording.redfishExchanges, [
    [/"redfish_system_id":"[^"]*",/g, ''],
    ['http://127.0.0.1:8000', String(driverInfo.redfish_address)],
    ['http://127.0.0.1:8080', 'http://images.example'],
  ]);
  const hasVendor = ['vendor_interface: "redfish", not "no-vendor"'];
  expect(await replayAll(exchanges)).toEqual({
    'redfish: create': hasVendor,
    'redfish: get after inspect': hasVendor,
    'redfish: set boot_iso': hasVendor,
    // The recorded BMC made every override permanent, and ours keeps what it was told.
    'redfish: get boot device': ['persistent: false, not true'],
  });
});
