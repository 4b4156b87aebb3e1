import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { EmulatedBmc, Emulator } from '../../../src/products/ironic/redfish/emulator/index.js';
import { type Answer, eventually, eventuallyWhileBusy, httpClient } from '../service.js';

export const IMAGE = 'http://images.example/os.iso';
const NODES = '/api/machines/ironic-node/instances';

export interface FleetNode {
  uuid: string;
  bmc: EmulatedBmc;
}

/** On a busy machine a request may be answered "queued". This waits for its outcome. */
export async function settled(url: string, answer: Answer): Promise<Answer> {
  if (answer.body?.status !== 'queued') return answer;
  return eventually(async () => {
    const outcome = await httpClient(url).get(answer.headers.get('location')!);
    if (outcome.status === 202) throw new Error(`${outcome.text} is still queued`);
    return outcome;
  });
}

/** Emulated servers, driven through Ironic's API at whatever address `url` gives at the time. */
export function fleet(emulator: Emulator, url: () => string) {
  async function call(method: string, path: string, body?: unknown, version = '1.81') {
    const headers = { 'x-openstack-ironic-api-version': version };
    const answer = await settled(url(), await httpClient(url()).request(method, path, body, headers));
    if (answer.status >= 300) throw new Error(`${method} ${path} gave ${answer.status}: ${answer.text}`);
    return answer.body;
  }

  async function waitFor({ uuid }: FleetNode, state: string): Promise<void> {
    const ends = encodeURIComponent([...new Set([state, 'deploy failed'])].join(','));
    const reached = await eventuallyWhileBusy(
      (path) => call('GET', path),
      async () => {
        const node = await call('GET', `${NODES}/${uuid}?wait=${ends}&timeout=10`);
        if (![state, 'deploy failed'].includes(node.state)) throw new Error(`${uuid} is still ${node.state}`);
        return node;
      },
    );
    if (reached.state !== state) throw new Error(`${uuid} failed: ${reached.data.last_error}`);
  }

  return {
    call,
    waitFor,
    /** An available node. Before version 1.11, Ironic's API makes it so in one step. */
    async enrol(name: string, deployInterface: string, driverInfo = {}): Promise<FleetNode> {
      const bmc = emulator.add();
      const uuid = randomUUID();
      const node = { uuid, name, driver: 'redfish', driver_info: { ...bmc.driverInfo, ...driverInfo } };
      await call('POST', '/v1/nodes', node, '1.10');
      await call('PATCH', `/v1/nodes/${uuid}`, [
        { op: 'add', path: '/deploy_interface', value: deployInterface },
        { op: 'add', path: '/instance_info/boot_iso', value: IMAGE },
      ]);
      if (deployInterface === 'installer')
        await call('POST', '/v1/ports', { node_uuid: uuid, address: bmc.macs[0] });
      return { uuid, bmc };
    },
    deploy: ({ uuid }: FleetNode) => call('PUT', `/v1/nodes/${uuid}/states/provision`, { target: 'active' }),
    /** Does what an installer would, once the server has booted it. */
    async install(node: FleetNode): Promise<void> {
      await waitFor(node, 'wait call-back');
      const { agent_token } = (await call('GET', `/v1/lookup?node_uuid=${node.uuid}`)).config;
      for (const agent_status of ['start', 'end']) {
        await call('POST', `/v1/heartbeat/${node.uuid}`, { agent_token, agent_status });
      }
    },
    async history({
      uuid,
    }: FleetNode): Promise<{ version: number; event: string; from: string; to: string }[]> {
      return (await call('GET', `${NODES}/${uuid}/history?limit=1000`)).items;
    },
  };
}

export function mapFewAtOnce<Item, Result>(
  atOnce: number,
  items: Item[],
  work: (item: Item, index: number) => Promise<Result>,
) {
  const limit = pLimit(atOnce);
  return Promise.all(items.map((item, index) => limit(() => work(item, index))));
}
