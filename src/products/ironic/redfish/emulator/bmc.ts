import { setTimeout as sleep } from 'node:timers/promises';
import { type Answer, failure } from './answers.js';
import { type Document, type Documents, membersOf } from './documents.js';
import { buildHardware } from './hardware.js';
import { loadMockup } from './mockup.js';
import type { Quirk } from './quirks.js';
import { Service } from './service.js';
import type { BmcRequest, Boot, HardwareOptions, RequestMatch } from './types.js';
import { matches, Wire } from './wire.js';

export interface BmcCallbacks {
  /** The server has finished powering on. */
  onBoot?: (boot: Boot, bmc: EmulatedBmc) => void;
  onPowerOff?: (bmc: EmulatedBmc) => void;
  /** A request has been carried out or refused, and is about to be answered. */
  onRequest?: (request: BmcRequest, bmc: EmulatedBmc) => void;
}

export interface EmulatedBmcOptions extends HardwareOptions, BmcCallbacks {
  name?: string;
  username?: string;
  password?: string;
  /** A capture's folder, to serve in place of the built-in server. */
  mockup?: string;
  /** Added to every request. */
  latencyMs?: number;
  /** How long the server stays in PoweringOn or PoweringOff. */
  powerDelayMs?: number;
  /** Stands in for the BMC fetching an image; it never really does. */
  canFetch?: (image: string) => boolean;
}

export interface Gate {
  /** Resolves when a request is being held. */
  reached: Promise<BmcRequest>;
  /** Lets it go on. One held `before` is then carried out, even if its sender has gone. */
  release(): void;
  /** Closes its connection instead. */
  drop(): void;
}

export interface Fault {
  /** Default 500. */
  status?: number;
  message?: string;
  messageId?: string;
  retryAfter?: string;
  /** Default: every match, until the fault is cleared. */
  times?: number;
}

interface Hold {
  match: RequestMatch;
  when: 'before' | 'after';
  arrive: (request: BmcRequest) => Promise<boolean>;
}

const MAX_LOGGED_REQUESTS = 10_000;

/** One emulated server and its BMC, with the controls that a test or demo needs. */
export class EmulatedBmc implements BmcCallbacks {
  readonly name: string;
  /** Quirks that do not change the documents can be added and deleted at any time. */
  readonly quirks: Set<Quirk>;
  readonly documents: Documents;
  readonly requests: BmcRequest[] = [];
  readonly boots: Boot[] = [];
  /** `drop` closes every connection unanswered; `hang` never answers. */
  dead: false | 'drop' | 'hang' = false;
  latencyMs: number;
  onBoot: BmcCallbacks['onBoot'];
  onPowerOff: BmcCallbacks['onPowerOff'];
  onRequest: BmcCallbacks['onRequest'];
  readonly #service: Service;
  readonly #wire: Wire;
  readonly #holds = new Set<Hold>();
  readonly #faults = new Set<Fault & { match: RequestMatch; times: number }>();

  constructor(
    /** The value for `redfish_address`. */
    readonly address: string,
    options: EmulatedBmcOptions & { name: string },
  ) {
    this.name = options.name;
    this.quirks = new Set(options.quirks);
    this.documents = options.mockup ? loadMockup(options.mockup) : buildHardware(options);
    this.latencyMs = options.latencyMs ?? 0;
    this.onBoot = options.onBoot;
    this.onPowerOff = options.onPowerOff;
    this.onRequest = options.onRequest;
    this.#wire = new Wire(this.quirks);
    this.#service = new Service({
      documents: this.documents,
      quirks: this.quirks,
      username: options.username ?? 'admin',
      password: options.password ?? 'emulated-secret',
      onBoot: (boot) => {
        this.boots.push(boot);
        this.onBoot?.(boot, this);
      },
      onPowerOff: () => this.onPowerOff?.(this),
    });
    this.#service.power.delayMs = options.powerDelayMs ?? 0;
    if (options.canFetch) this.#service.media.canFetch = options.canFetch;
  }

  get driverInfo(): { redfish_address: string; redfish_username: string; redfish_password: string } {
    const { username, password } = this.#service.accounts;
    return { redfish_address: this.address, redfish_username: username, redfish_password: password };
  }

  get power(): 'On' | 'Off' | 'PoweringOn' | 'PoweringOff' {
    return this.#service.system.PowerState;
  }

  /** What is really mounted as a CD, whatever the slots list. */
  get image(): string | undefined {
    return this.#service.media.image;
  }

  get macs(): string[] {
    const nics = membersOf(this.documents, this.#service.system.EthernetInterfaces);
    const ofPorts = [...this.documents.values()].flatMap(
      (port) => port.Ethernet?.AssociatedMACAddresses ?? [],
    );
    return [...nics.flatMap((nic) => nic.MACAddress || []), ...ofPorts].map((mac) => mac.toLowerCase());
  }

  /** Requests that tried to change the server, refused ones included. */
  get writes(): BmcRequest[] {
    return this.requests.filter((request) => matches(request, 'write'));
  }

  get openSessions(): number {
    return this.#service.accounts.sessions.size;
  }

  get nmis(): number {
    return this.#service.power.nmis;
  }

  get biosSettings(): Document {
    return this.#service.bios.settings;
  }

  get volumes(): Document[] {
    return this.#service.volumes.all;
  }

  get subscriptions(): Document[] {
    return this.#service.events.subscriptions;
  }

  /** How often the power was cut, or the server reset, while firmware was being written. */
  get ruinedFlashes(): number {
    return this.#service.jobs.ruinedFlashes;
  }

  setHealth(health: 'OK' | 'Warning' | 'Critical'): void {
    this.#service.system.Status = { State: 'Enabled', Health: health };
  }

  /** Keeps the tasks of BIOS, RAID and firmware changes at 50% until the returned function is called. */
  holdJobs(): () => void {
    return this.#service.jobs.hold();
  }

  /** Changes the power behind the client's back, as the button or the operating system would. */
  setPower(state: 'On' | 'Off'): void {
    this.#service.power.set(state);
  }

  setPassword(password: string): void {
    this.#service.accounts.password = password;
    this.#service.accounts.sessions.clear();
  }

  /** Keeps power changes in PoweringOn or PoweringOff until the returned function is called. */
  holdPower(): () => void {
    return this.#service.power.hold();
  }

  /** Holds the next matching request, before it is carried out or after but still unanswered. */
  hold(match: RequestMatch, when: 'before' | 'after' = 'before'): Gate {
    let open: (goOn: boolean) => void;
    const opened = new Promise<boolean>((resolve) => {
      open = resolve;
    });
    const reached = new Promise<BmcRequest>((resolve) => {
      const arrive = (request: BmcRequest): Promise<boolean> => {
        resolve(request);
        return opened;
      };
      this.#holds.add({ match, when, arrive });
    });
    return { reached, release: () => open(true), drop: () => open(false) };
  }

  /** Answers matching requests with an error. The returned function clears the fault. */
  fail(match: RequestMatch, fault: Fault = {}): () => void {
    const entry = { ...fault, match, times: fault.times ?? Number.POSITIVE_INFINITY };
    this.#faults.add(entry);
    return () => void this.#faults.delete(entry);
  }

  /** For the listener. */
  async handle(request: BmcRequest): Promise<Answer | 'drop' | 'hang'> {
    if (this.requests.push(request) > MAX_LOGGED_REQUESTS) this.requests.shift();
    if (this.dead) return this.dead;
    if (this.#service.updates.requestsToMiss-- > 0) return 'drop';
    if (this.latencyMs > 0) await sleep(this.latencyMs, undefined, { ref: false });
    if (!(await this.#pass(request, 'before'))) return 'drop';
    const answer = this.#fault(request) ?? this.#wire.answer(request, () => this.#service.answer(request));
    if (answer !== 'drop') request.status = answer.status;
    this.onRequest?.(request, this);
    // A held answer shows the state as it was when the request was carried out.
    const frozen = structuredClone(answer);
    return (await this.#pass(request, 'after')) ? frozen : 'drop';
  }

  /** For the listener. */
  stop(): void {
    this.#service.power.stop();
  }

  async #pass(request: BmcRequest, when: Hold['when']): Promise<boolean> {
    const hold = [...this.#holds].find((each) => each.when === when && matches(request, each.match));
    if (!hold) return true;
    this.#holds.delete(hold);
    return hold.arrive(request);
  }

  #fault(request: BmcRequest): Answer | undefined {
    const fault = [...this.#faults].find((each) => each.times > 0 && matches(request, each.match));
    if (!fault) return undefined;
    fault.times--;
    const { status = 500, messageId = 'InternalError', message = 'The request failed.', retryAfter } = fault;
    return {
      ...failure(status, messageId, message),
      headers: retryAfter ? { 'retry-after': retryAfter } : {},
    };
  }
}
