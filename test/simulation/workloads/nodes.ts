import { EmulatedBmc } from '../../../src/products/ironic/redfish/emulator/bmc.js';
import { kindOf } from '../../../src/products/ironic/redfish/emulator/wire.js';
import { SECOND } from '../clock.js';
import type { SiteRequest } from '../network.js';
import { range, type Stage, type Workload } from './workload.js';

const MACHINE = 'ironic-node';
const NETWORK = '192.0.2.0/24';
const CALLBACK_TIMEOUT_SECONDS = 120;

/** Servers are deployed by an installer and then rebooted. With two, they share one slot of the fleet limit. */
export function nodes(stage: Stage): Workload {
  const { world, store } = stage;
  const servers = range(world.random.pick([1, 1, 1, 2])).map((number) => new Server(stage, number));
  return {
    env: {
      STATEHOUSE_PROVISIONING_NETWORKS: NETWORK,
      STATEHOUSE_AUTOMATED_CLEAN: 'false',
      ...(servers.length > 1 && { STATEHOUSE_MAX_CONCURRENT_DEPLOYS: '1' }),
    },
    async prepare() {
      for (const server of servers) await server.enrol();
    },
    async drive() {
      await Promise.all(servers.map((server) => server.use()));
    },
    isDone: () => servers.every((server) => server.isAtRest()),
    async verify() {
      for (const server of servers) server.verify();
      const { running = [], queue = [] } = store.peek('ironic-slots', 'deploy')?.body.instance.data ?? {};
      world.expect(running.length + queue.length === 0, 1, () => 'A slot of the fleet limit was never freed');
    },
  };
}

/** An emulated BMC, the installer that it boots, and the operator of its node. */
class Server {
  readonly #uuid: string;
  readonly #mac: string;
  readonly #bmc: EmulatedBmc;
  /** By step, the activity that first reached the BMC. */
  readonly #callers = new Map<number, unknown>();
  /** The race between check and write is the one way to a second boot that the guarantees allow. */
  #raced = false;

  constructor(
    private readonly stage: Stage,
    number: number,
  ) {
    const { world, network } = stage;
    const { random } = world;
    this.#uuid = random.uuid();
    this.#mac = `52:54:00:00:00:0${number}`;
    const address = network.add(`bmc${number}`, {
      countFailuresAs: 'a BMC failed',
      serve: (request) => this.#serve(request),
    });
    this.#bmc = new EmulatedBmc(address, {
      name: `server${number}`,
      macs: [this.#mac],
      identity: { uuid: this.#uuid, serial: `SERVER${number}` },
      password: world.plant(`planted-bmc-password-${number}`),
      power: random.pick(['On', 'Off']),
      powerDelayMs: random.pick([0, 0, 1500]),
      onBoot: ({ device }) => void (device === 'cdrom' && this.#install()),
    });
  }

  async enrol(): Promise<void> {
    const { client } = this.stage;
    // The client keeps its open sessions in the process, where a killed worker's would outlive the run.
    const options = { redfish_auth_type: 'basic', deploy_callback_timeout: CALLBACK_TIMEOUT_SECONDS };
    const node = {
      uuid: this.#uuid,
      driver: 'redfish',
      driver_info: { ...this.#bmc.driverInfo, ...options },
    };
    // In this version of the API, a new node is available at once.
    await client.must('POST', '/v1/nodes', node, { headers: { 'x-openstack-ironic-api-version': '1.1' } });
    await client.must('PATCH', `/v1/nodes/${this.#uuid}`, [
      { op: 'add', path: '/deploy_interface', value: 'installer' },
      { op: 'add', path: '/instance_info/boot_iso', value: 'https://images.invalid/linux.iso' },
    ]);
    await client.must('POST', '/v1/ports', { uuid: this.#uuid, node_uuid: this.#uuid, address: this.#mac });
  }

  async use(): Promise<void> {
    const { clock, random } = this.stage.world;
    if (random.chance(0.6)) {
      await this.#ask('provision', 'active');
      if (random.chance(0.25)) {
        await clock.sleep(random.spread(100, 30 * SECOND));
        await this.#ask('provision', 'deleted');
      }
      await this.#rest();
    }
    await this.#ask('power', 'rebooting');
    if (random.chance(0.4)) {
      await clock.sleep(random.spread(10, 2 * SECOND));
      await this.#ask('power', 'power off');
    }
  }

  isAtRest(): boolean {
    const { operation, requests } = this.#node.data;
    return !operation && requests.length === 0;
  }

  verify(): void {
    const { world, store } = this.stage;
    const history = store.allHistory().filter(({ id }) => id === this.#uuid);
    const entered = (state: string): number =>
      history.filter(({ from, to }) => to === state && from !== to).length;
    const asked = history.flatMap(({ note }) => /^Asked to (reboot|power off)$/.exec(note ?? '')?.[1] ?? []);
    const deploys = history.filter(({ event }) => event === 'deploy').length;
    const reboots = asked.filter((what) => what === 'reboot').length;
    const boots = this.#bmc.boots.map(({ device }) => device);
    const story = (): string =>
      `After ${deploys} deploys and [${asked}], the server booted [${boots}] and is ${this.#bmc.power}`;

    if (entered('active') > 0) world.count('a node was deployed');
    if (history.some(({ by }) => by === 'timer')) world.count('a node timed out');
    if (this.#raced) return;
    world.expect(boots.length <= 2 * deploys + reboots, 2, story);
    if (history.some(({ error }) => error) || entered('deleting') > 0) return;
    // Nothing failed, so all that was asked for has been done.
    if (deploys > 0) world.expect(boots.join().includes('cdrom,disk'), 2, story);
    const last = history.findLast(({ event, note }) => event === 'deploy' || note?.startsWith('Asked to'));
    if (last) world.expect(this.#bmc.power === (last.note?.endsWith('off') ? 'Off' : 'On'), 2, story);
    if (!asked.includes('power off')) world.expect(boots.length === 2 * deploys + reboots, 2, story);
  }

  get #node(): any {
    return this.stage.store.peek(MACHINE, this.#uuid)!.body.instance;
  }

  async #ask(what: 'provision' | 'power', target: string): Promise<void> {
    await this.stage.client.once('PUT', `/v1/nodes/${this.#uuid}/states/${what}`, { target });
  }

  async #rest(): Promise<void> {
    do await this.stage.world.clock.sleep(5 * SECOND);
    while (!this.isAtRest());
  }

  async #serve({ method, path, headers, body, call, raced }: SiteRequest) {
    const { world } = this.stage;
    this.#raced ||= raced;
    if (call && this.#node.data.requests[0]?.name === 'reboot') {
      if ((this.#callers.get(call.step) ?? call) !== call) world.count('a step of a reboot was repeated');
      this.#callers.set(call.step, call);
    }
    const answer = await this.#bmc.handle({ kind: kindOf(method, path, body), method, path, headers, body });
    return typeof answer === 'string' ? world.abort('harness', `The BMC chose to ${answer}`) : answer;
  }

  async #install(): Promise<void> {
    const { world, client } = this.stage;
    const { clock, random } = world;
    const boot = this.#bmc.boots.length;
    const isRunning = async (): Promise<boolean> => {
      await clock.sleep(random.spread(100, 20 * SECOND));
      return this.#bmc.power === 'On' && this.#bmc.boots.length === boot;
    };
    if (!(await isRunning()) || random.chance(0.25)) return;
    const found = await client.insist('GET', `/v1/lookup?node_uuid=${this.#uuid}`, undefined, {
      confidential: true,
      headers: { 'x-forwarded-for': '192.0.2.7' },
    });
    // A token is given once. If that answer was lost, the deploy times out.
    if (found.status !== 200 || found.body.config.agent_token === '******') return;
    const agent_token = world.plant(found.body.config.agent_token);
    for (const agent_status of ['start', 'end']) {
      if (await isRunning())
        await client.insist('POST', `/v1/heartbeat/${this.#uuid}`, { agent_token, agent_status });
    }
  }
}
