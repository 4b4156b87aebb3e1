import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type EmulatedBmc, startEmulator } from '../../src/products/ironic/redfish/emulator/index.js';
import { eventually, httpClient } from '../../test/support/service.js';
import { drive, forTurns } from '../support/load.js';

export interface Product {
  url: string;
  /** User and system time so far. */
  cpuMs(): Promise<number>;
  /** Ironic has no hooks. */
  hookCalls?(): Promise<number>;
}

/** Totals for the deploys of one round. */
export interface Round {
  cpuMs: number;
  hookCalls: number;
  reads: number;
  otherRequests: number;
}

interface Node {
  name: string;
  provision_state: string;
  last_error: string | null;
  reservation: string | null;
}

export const SERVERS = 40;
/** Few, so that writers do not time out on Ironic's SQLite file. The deploys still overlap. */
const CLIENTS = 4;
/** Longer than the second that Ironic sleeps before it reads the power state back. */
const QUIET_MS = 1500;

/** Enrols new servers, which is not measured, and then deploys `iso` to all of them. */
export async function deployRound(product: Product, iso: string, round: number): Promise<Round> {
  // A listener for each, since real BMCs cannot share connections.
  const emulators = await Promise.all(Array.from({ length: SERVERS }, () => startEmulator()));
  // Ironic 21.4 looks for virtual media on the manager only.
  const bmcs = emulators.map((emulator, index) =>
    emulator.add({ name: `server-${round}-${index}`, quirks: ['media-on-manager'] }),
  );
  const client = httpClient(product.url, { 'x-openstack-ironic-api-version': '1.82' });

  async function forEachServer(
    method: string,
    request: (bmc: EmulatedBmc) => [string, object],
  ): Promise<void> {
    await drive(CLIENTS, forTurns(SERVERS), async (turn) => {
      const [path, body] = request(bmcs[turn] ?? assert.fail());
      const { status, text } = await client.request(method, path, body);
      assert(status < 300, `${method} ${path} gave ${status}: ${text}`);
    });
  }
  const provision = (target: string): Promise<void> =>
    forEachServer('PUT', ({ name }) => [`/v1/nodes/${name}/states/provision`, { target }]);
  const list = async (filter = ''): Promise<Node[]> =>
    (await client.get(`/v1/nodes?fields=name,provision_state,last_error,reservation${filter}`)).body.nodes;
  async function assertAllIn(state: string): Promise<void> {
    const nodes = new Map((await list()).map((node) => [node.name, node]));
    for (const { name } of bmcs) {
      const node = nodes.get(name);
      assert(node?.provision_state === state && !node.reservation, `Not ${state}: ${JSON.stringify(node)}`);
    }
  }

  try {
    await forEachServer('POST', ({ name, driverInfo }) => [
      '/v1/nodes',
      {
        name,
        driver: 'redfish',
        boot_interface: 'redfish-virtual-media',
        deploy_interface: 'ramdisk',
        automated_clean: false,
        driver_info: driverInfo,
        instance_info: { boot_iso: iso },
      },
    ]);
    await provision('manage');
    await eventually(() => assertAllIn('manageable'));
    await provision('provide');
    await eventually(() => assertAllIn('available'));

    const hooksBefore = (await product.hookCalls?.()) ?? 0;
    await untilQuiet(bmcs);
    for (const bmc of bmcs) bmc.requests.length = 0;
    const cpuBefore = await product.cpuMs();
    await provision('active');
    // Polling the service would add to its CPU time, so watch the BMCs until it has finished with them.
    await eventually(async () => {
      await untilQuiet(bmcs);
      assert.deepEqual(await list('&provision_state=deploying'), []);
    });
    const cpuMs = (await product.cpuMs()) - cpuBefore;

    await assertAllIn('active');
    for (const { name, power, boots } of bmcs) {
      const booted = boots.map(({ device, image }) => ({ device, image }));
      assert.deepEqual(
        { name, power, booted },
        { name, power: 'On', booted: [{ device: 'cdrom', image: iso }] },
      );
    }
    const requests = bmcs.flatMap((bmc) => bmc.requests);
    const reads = requests.filter(({ kind }) => kind === 'read').length;
    const hookCalls = ((await product.hookCalls?.()) ?? 0) - hooksBefore;
    return { cpuMs, hookCalls, reads, otherRequests: requests.length - reads };
  } finally {
    await Promise.all(emulators.map((emulator) => emulator.close()));
  }
}

/** Waits until no BMC has had a request for a while. */
async function untilQuiet(bmcs: readonly EmulatedBmc[]): Promise<void> {
  let lastRequestAt = performance.now();
  for (const bmc of bmcs) {
    bmc.onRequest = (): void => {
      lastRequestAt = performance.now();
    };
  }
  while (performance.now() - lastRequestAt < QUIET_MS) await sleep(50);
}
