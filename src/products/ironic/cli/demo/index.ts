import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../../client/index.js';
import { EmulatedInstaller } from '../../agent/emulator/index.js';
import { type EmulatedBmc, type Emulator, startEmulator } from '../../redfish/emulator/index.js';
import { Narrator, styled } from './narrator.js';

export interface DemoOptions {
  /** Print the BMC's reads one by one. */
  readonly verbose?: boolean;
  /** Leave the service running until it is interrupted. */
  readonly keep?: boolean;
}

/** Runs the service in this process. */
export type StartHost = (options: {
  port: number;
  data: string;
}) => Promise<{ url: string; stop(): Promise<void> }>;

interface Stage {
  readonly url: string;
  readonly connection: Connection;
  readonly lab: Emulator;
  readonly verbose: boolean;
}

interface Scene {
  readonly name: string;
  readonly title: string;
  readonly callsBack: boolean;
  readonly ending: string;
}

interface NodeView {
  readonly provision_state: string;
  readonly last_error: string | null;
  readonly driver_internal_info: { readonly current_step?: string };
}

const SHORT_TIMEOUT_SECONDS = 3;
const SCENES: readonly Scene[] = [
  { name: 'web-1', title: '1. Deploy a server with an installer ISO', callsBack: true, ending: 'active' },
  {
    name: 'web-2',
    title: `2. Deploy one whose installer never calls back (timeout: ${SHORT_TIMEOUT_SECONDS} s, not 30 minutes)`,
    callsBack: false,
    ending: 'deploy failed',
  },
];

export async function runDemo(
  { verbose = false, keep = false }: DemoOptions,
  startHost: StartHost,
): Promise<void> {
  // The demo is the same whatever settings the shell holds, and never touches a real installation.
  for (const name of Object.keys(process.env)) if (name.startsWith('STATEHOUSE_')) delete process.env[name];
  process.env.STATEHOUSE_LOG_LEVEL = 'error';
  const data = await mkdtemp(join(tmpdir(), 'statehouse-demo-'));
  process.once('exit', () => rmSync(data, { recursive: true, force: true }));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(keep ? 0 : 130));

  const [host, lab] = await Promise.all([startHost({ port: 0, data }), startEmulator()]);
  try {
    console.log(`Statehouse is running at ${host.url}, with emulated Redfish BMCs at ${lab.url}.`);
    const stage = { url: host.url, connection: new Connection({ url: host.url }), lab, verbose };
    for (const scene of SCENES) await play(stage, scene);
    console.log(
      `\n${styled('bold', 'web-1 is active. web-2 failed on its durable timer, and was powered off.')}`,
    );
    if (keep) {
      console.log(`The dashboard is at ${host.url}. Press Ctrl+C to stop and remove the demo's data.`);
      await new Promise(() => {});
    }
    console.log(
      'To look around in the dashboard, run the demo with --keep. For your own servers: docs/provisioning.md.',
    );
  } finally {
    await host.stop();
    await lab.close();
  }
}

async function play({ url, connection, lab, verbose }: Stage, scene: Scene): Promise<void> {
  const { name, title, callsBack, ending } = scene;
  console.log(`\n${styled('bold', title)}\n`);
  const uuid = randomUUID();
  const narrator = new Narrator(connection, { uuid, name }, verbose);
  const bmc = lab.add({ name, powerDelayMs: 200, onRequest: (request) => narrator.bmcRequest(request) });
  if (callsBack) installWhenBooted(bmc, url);

  const call = <Answer>(method: string, path: string, body?: object): Promise<Answer> =>
    connection.request(method, `/v1${path}`, {
      body,
      headers: { 'X-OpenStack-Ironic-API-Version': 'latest' },
    });

  async function take(target: string, expected: string): Promise<void> {
    await call('PUT', `/nodes/${name}/states/provision`, { target });
    let node: NodeView;
    do {
      await sleep(50);
      node = await call('GET', `/nodes/${name}`);
      await narrator.catchUp();
    } while (node.driver_internal_info.current_step);
    if (node.provision_state !== expected)
      throw new Error(
        `${name} should be in "${expected}", and is in "${node.provision_state}". ${node.last_error ?? ''}`,
      );
  }

  await call('POST', '/nodes', {
    uuid,
    name,
    driver: 'redfish',
    deploy_interface: 'installer',
    driver_info: { ...bmc.driverInfo, ...(!callsBack && { deploy_callback_timeout: SHORT_TIMEOUT_SECONDS }) },
    instance_info: { boot_iso: 'http://images.example/linux.iso' },
  });
  await call('POST', '/ports', { node_uuid: uuid, address: bmc.macs[0] });
  await take('manage', 'manageable');
  await take('provide', 'available');
  await take('active', ending);
}

function installWhenBooted(bmc: EmulatedBmc, api: string): void {
  bmc.onBoot = ({ device }) => {
    if (device !== 'cdrom') return;
    const installer = new EmulatedInstaller({ api, macs: bmc.macs });
    sleep(800)
      .then(() => installer.run(() => sleep(1000)))
      .catch((error: unknown) => {
        console.error(`The emulated installer failed: ${error}`);
        process.exit(1);
      });
  };
}
