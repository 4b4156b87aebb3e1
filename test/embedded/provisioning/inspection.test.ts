import { afterAll, beforeAll, expect, test } from 'vitest';
import { readBootMedia } from '../../../src/products/ironic/agent/emulator/index.js';
import { at, bodyOf, expectRefusal, randomMac } from '../../support/ironic-api/api.js';
import {
  agentInfo,
  type FileServer,
  madeUpFiles,
  serveFiles,
} from '../../support/provisioning/agent-files.js';
import { type Server, type Site, startSiteForAgents } from '../../support/provisioning/site.js';

let site: Site;
let web: FileServer;
beforeAll(async () => {
  const env = {
    STATEHOUSE_PROVISIONING_NETWORKS: '192.0.2.0/24',
    STATEHOUSE_TRUSTED_PROXIES: '127.0.0.1',
  };
  [site, web] = await Promise.all([startSiteForAgents(env), serveFiles(madeUpFiles())]);
});
afterAll(async () => {
  await site.stop();
  web.close();
});

const PATH = '/v1/continue_inspection';
const [INSIDE, OUTSIDE] = ['192.0.2.9', '198.51.100.9'].map((address) => ({ 'x-forwarded-for': address }));

/** In `inspect wait`, with an agent that only the test speaks for. */
async function waiting(driverInfo = {}) {
  const node = await site.server({
    deploy: 'direct',
    state: 'enroll',
    hasPort: false,
    driverInfo,
    fields: { inspect_interface: 'agent' },
  });
  node.bmc.onBoot = undefined;
  await node.take('manage', 'manageable');
  await node.take('inspect', 'inspect wait');
  return node;
}
const post = (node: Server, from: object, path = PATH, more = {}) =>
  site.service.post(path, { inventory: node.agent.inventory, ...more }, from);

test('an agent from a prebuilt ISO is heard only from a provisioning network, for its own server, and once', async () => {
  const [node, other] = await Promise.all([waiting(), waiting()]);
  expectRefusal(await post(node, OUTSIDE), 403, 'STATEHOUSE_PROVISIONING_NETWORKS');
  expectRefusal(await post(other, INSIDE, `${PATH}?node_uuid=${node.uuid}`), 404);
  expectRefusal(await post(node, { ...INSIDE, ...at('1.83') }), 404, '1.84');
  expectRefusal(await site.service.post(PATH, { inventory: { interfaces: 3 } }, INSIDE), 400, 'interfaces');
  expectRefusal(await site.api.get(`nodes/${node.uuid}/inventory`), 404);

  const [usb, card] = [randomMac(), randomMac()];
  const inventory: any = node.agent.inventory;
  inventory.cpu.frequency = 2400;
  inventory.interfaces.push(
    { name: 'usb0', mac_address: usb, ipv4_address: '169.254.3.1' },
    { name: 'eth9', mac_address: card.toUpperCase(), ipv4_address: '192.0.2.11' },
  );
  expect(bodyOf(await post(node, INSIDE, PATH, { inventory, logs: 'AAAA', lldp_raw: {} }), 202)).toEqual({
    uuid: node.uuid,
  });
  expectRefusal(await post(node, INSIDE), 404);
  expect(await node.reach('manageable')).toMatchObject({
    power_state: 'power off',
    properties: { local_gb: 479 },
  });
  const { plugin_data, inventory: kept } = await site.api.show(`nodes/${node.uuid}/inventory`);
  expect([kept.cpu.frequency, plugin_data.logs, plugin_data.lldp_raw]).toEqual(['2400', undefined, {}]);
  const { ports } = await site.api.show(`nodes/${node.uuid}/ports`);
  expect(ports.map(({ address }: any) => address).sort()).toEqual([...node.bmc.macs, card].sort());
});

test('an agent from built media is heard from anywhere, and only with the key of this boot', async () => {
  const node = await waiting(agentInfo(web));
  const keyed = async () =>
    (await readBootMedia(node.bmc.image!))!.inspectionUrl!.replace(site.service.url, '');
  const spent = await keyed();
  expect(JSON.stringify(await site.api.show(`nodes/${node.uuid}/vmedia`))).not.toContain('/v1/media/');
  expect((await node.take('abort', 'inspect failed')).last_error).toContain('aborted');
  expect(node.bmc.power).toBe('Off');
  await node.take('inspect', 'inspect wait');
  for (const path of [PATH, spent]) expectRefusal(await post(node, INSIDE, path), 404);

  const path = await keyed();
  bodyOf(await post(node, OUTSIDE, path, { cmdline: path }), 202);
  await node.reach('manageable');
  const shown = [
    await node.history(),
    await site.api.show(`nodes/${node.uuid}/inventory`),
    site.service.logs(),
  ];
  expect(JSON.stringify(shown)).not.toContain(path.slice(-30));
});

test("an agent's error fails the inspection, and so does an agent that posts nothing", async () => {
  const [node, silent] = await Promise.all([waiting(), waiting()]);
  bodyOf(await post(node, INSIDE, PATH, { error: 'collector lldp failed' }), 202);
  expect((await node.reach('inspect failed')).last_error).toContain('collector lldp failed');

  const { config } = bodyOf(await site.service.get(`/v1/lookup?node_uuid=${silent.uuid}`, INSIDE));
  bodyOf(await site.service.post(`/v1/heartbeat/${silent.uuid}`, { agent_token: config.agent_token }), 202);
  expect((await silent.reach('inspect failed')).last_error).toContain('ipa-inspection-collectors');
});

test("the BMC's inventory has the agent's types, except for older clients", async () => {
  const node = await site.server({ state: 'enroll' });
  await node.take('manage', 'manageable');
  await node.take('inspect', 'manageable');
  const frequencyAt = async (version: string) =>
    bodyOf(await site.api.get(`nodes/${node.uuid}/inventory`, at(version))).inventory.cpu.frequency;
  expect([await frequencyAt('1.82'), await frequencyAt('1.89')]).toEqual([3000, '3000']);
});
