import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import {
  EmulatedAgent,
  EmulatedInstaller,
  type EmulatedStep,
  readBootMedia,
} from '../../../src/products/ironic/agent/emulator/index.js';
import {
  type EmulatedBmcOptions,
  type Emulator,
  startEmulator,
} from '../../../src/products/ironic/redfish/emulator/index.js';
import { add, bodyOf, ironicApi, randomMac } from '../ironic-api/api.js';
import { eventually, type Service, startService } from '../service.js';

export const BOOT_ISO = 'http://images.example/linux.iso';
export const DEPLOY_ISO = 'http://images.example/agent.iso';
export const RESCUE_ISO = 'http://images.example/rescue.iso';
export const IMAGE = randomBytes(300_001);
export const OLD_DATA = Buffer.alloc(512 * 1024, 'old tenant ');

/** A request that a test holds must not time out, however slow the machine is. */
const PATIENT = { redfish_request_timeout: 230, power_state_change_timeout: 3600 };

export interface ServerOptions {
  /** Default `installer`. With `direct` or `custom-agent`, an agent starts whenever its ISO is booted. The others are never cleaned. */
  deploy?: string;
  /** Default `available`, which creating the node at API 1.1 gives without touching the BMC. */
  state?: 'enroll' | 'available';
  driverInfo?: object;
  instanceInfo?: object;
  /** Sent when the node is created. `fields` are patched in afterwards. */
  created?: object;
  fields?: object;
  hasPort?: false;
  bmc?: EmulatedBmcOptions;
  steps?: EmulatedStep[];
}

export type Site = Awaited<ReturnType<typeof startSite>>;
export type Server = Awaited<ReturnType<Site['server']>>;

/** The service, with emulated servers and a web server for their image. */
export async function startSite(env: Record<string, string> = {}, headers: Record<string, string> = {}) {
  const service = await startService({ env });
  const lab = await startEmulator();
  const images = createServer((request, response) =>
    request.url?.startsWith('/disk.raw') ? response.end(IMAGE) : response.writeHead(404).end(),
  );
  await once(images.listen(0, '127.0.0.1'), 'listening');
  const image = {
    image_source: `http://127.0.0.1:${(images.address() as AddressInfo).port}/disk.raw`,
    image_checksum: createHash('sha256').update(IMAGE).digest('hex'),
  };
  const disks = mkdtempSync(join(tmpdir(), 'statehouse-disks-'));
  const site = siteOn(service, lab, { image, disks, headers });

  async function stop() {
    site.powerOffGuests();
    await service.stop();
    await lab.close();
    images.close();
    images.closeAllConnections();
    rmSync(disks, { recursive: true, force: true });
  }

  return { ...site, service, lab, image, stop };
}

/** Nodes and their servers, on a service that is already running. Only agents need `image` and `disks`. */
export function siteOn(
  service: Pick<Service, 'url' | 'get' | 'post'>,
  lab: Pick<Emulator, 'add'>,
  { image = {}, disks = '', headers = {} } = {},
) {
  const api = ironicApi(service.url, headers);
  const guests: { powerOff(): void }[] = [];

  /** Handles for a node that exists. */
  function node(uuid: string) {
    const path = `/api/machines/ironic-node/instances/${uuid}`;
    const show = () => api.show(`nodes/${uuid}`);
    const instance = async () => bodyOf(await service.get(path, headers));
    const history = async (): Promise<any[]> =>
      bodyOf(await service.get(`${path}/history?limit=1000`, headers)).items;
    const until = (check: (node: any) => unknown) =>
      eventually(async () => {
        const shown = await show();
        await check(shown);
        return shown;
      });
    /** Waits for a state, and for any clearing up on the BMC that follows it. */
    async function reach(state: string) {
      const node = await until(({ provision_state, driver_internal_info: { operation, current_step } }) => {
        if (operation) expect(provision_state, current_step).toBe(state);
        else expect(current_step).toBeUndefined();
      });
      expect(node.provision_state, node.last_error).toBe(state);
      return node;
    }
    const ask = (target: string, options = {}) => api.provision(uuid, target, options);
    const verb = async (target: string, options = {}) => void bodyOf(await ask(target, options), 202);
    return {
      ...{ uuid, show, instance, history, until, reach, ask, verb },
      async take(target: string, state: string, options = {}) {
        await verb(target, options);
        return reach(state);
      },
      power: (target: string, options = {}) => api.put(`nodes/${uuid}/states/power`, { target, ...options }),
      set: async (field: string, value: unknown) =>
        bodyOf(await api.patch(`nodes/${uuid}`, [add(field, value)])),
      send: (event: string, data?: object) => service.post(`${path}/events`, { event, data }, headers),
      /** Every state that it has entered, in order. */
      states: async () => (await history()).filter(({ from, to }) => from !== to).map(({ to }) => to),
    };
  }

  async function server(options: ServerOptions = {}) {
    const { deploy = 'installer', state = 'available' } = options;
    const hasAgent = deploy === 'direct' || deploy === 'custom-agent';
    const bmc = lab.add(options.bmc);
    const macs = bmc.macs.length > 0 ? bmc.macs : [randomMac()];
    const body = {
      driver: 'redfish',
      driver_info: {
        ...bmc.driverInfo,
        ...PATIENT,
        ...(hasAgent && { deploy_iso: DEPLOY_ISO }),
        ...options.driverInfo,
      },
      instance_info: { ...(hasAgent ? image : { boot_iso: BOOT_ISO }), ...options.instanceInfo },
      ...options.created,
    };
    const version = { 'X-OpenStack-Ironic-API-Version': state === 'available' ? '1.1' : 'latest' };
    const { uuid } = bodyOf(await api.post('nodes', body, version), 201);
    const fields = Object.entries({
      deploy_interface: deploy,
      ...(!hasAgent && { automated_clean: false }),
      ...options.fields,
    });
    await Promise.all([
      api
        .patch(
          `nodes/${uuid}`,
          fields.map(([name, value]) => add(`/${name}`, value)),
        )
        .then(bodyOf),
      options.hasPort ?? api.create('ports', { node_uuid: uuid, address: macs[0] }),
    ]);

    const disk = join(disks, uuid);
    if (hasAgent) writeFileSync(disk, OLD_DATA);
    const caller = { api: service.url, macs };
    const onShutDown = () => bmc.setPower('Off');
    const agent = new EmulatedAgent({ ...caller, disk, steps: options.steps, heartbeatMs: 1000, onShutDown });
    guests.push(agent);
    bmc.onBoot = ({ image: booted = '' }) => {
      if (booted === DEPLOY_ISO || booted === RESCUE_ISO)
        agent.boot({ inspectionUrl: `${service.url}/v1/continue_inspection` });
      else
        readBootMedia(booted).then(
          (told) => told && agent.boot(told),
          () => {},
        );
    };
    bmc.onPowerOff = () => agent.powerOff();

    function installer() {
      const guest = new EmulatedInstaller(caller);
      guests.push(guest);
      return guest;
    }
    return {
      ...node(uuid),
      bmc,
      agent,
      installer,
      disk: () => readFileSync(disk),
      /** What each power-on booted. */
      boots: () => bmc.boots.map(({ device }) => device),
      writes: () => bmc.writes.map(({ kind }) => kind),
      /** From now on, booting the ISO runs an installer to its end. */
      installsItself(install?: () => Promise<unknown>) {
        bmc.onBoot = ({ device }) => {
          if (device === 'cdrom')
            installer()
              .run(install)
              .catch(() => {});
        };
      },
    };
  }

  const fake = async (driver_info = {}, ...verbs: string[]) =>
    node(await api.node({ driver_info }, ...verbs));

  function powerOffGuests() {
    for (const guest of guests) guest.powerOff();
  }

  return { api, lab, node, server, fake, powerOffGuests };
}

/** One site for the whole file. The object is filled in before the first test. */
export function useSite(...options: Parameters<typeof startSite>) {
  const site = {} as Site;
  beforeAll(async () => {
    Object.assign(site, await startSite(...options));
  });
  afterAll(() => site.stop?.());
  return site;
}

/** Holds whoever calls `pass` until `open` is called. */
export function gate() {
  let open!: () => void;
  let arrive!: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  return {
    open,
    reached,
    pass() {
      arrive();
      return opened;
    },
  };
}

/** Holds the agent's first run of a step. */
export function holdStep({ agent }: Server, name: string) {
  const held = gate();
  agent.beforeStep = (step) => step === name && held.pass();
  return held;
}

export const stepsOf = ({ agent }: Server) => agent.stepsRun.map(({ step }) => step);

/** Resolves once the clock has passed a time. */
export const passing = (time: string | number) =>
  eventually(() => expect(Date.now()).toBeGreaterThan(new Date(time).getTime()));

export const many = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Holds the BMC's next write but `skip`. */
export function holdWrite({ bmc }: Server, skip: number, when: 'before' | 'after') {
  const place = bmc.writes.length + skip;
  return bmc.hold((request) => bmc.writes.indexOf(request) === place, when);
}

export const OPERATOR = { authorization: 'Bearer an-operators-long-secret' };

/** With credentials on, and an address at which servers fetch the media that it builds. */
export async function startSiteForAgents(env: Record<string, string>): Promise<Site> {
  const guarded = {
    STATEHOUSE_CREDENTIALS: 'ada:operator:an-operators-long-secret',
    STATEHOUSE_ALLOWED_ADDRESSES: '127.0.0.1',
    STATEHOUSE_LOG_LEVEL: 'debug',
  };
  const site = await startSite({ ...guarded, ...env }, OPERATOR);
  await site.service.restart({ STATEHOUSE_PUBLIC_URL: site.service.url });
  return site;
}
