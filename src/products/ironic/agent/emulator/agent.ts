import { AgentBoot } from './boot.js';
import type { CallerOptions } from './caller.js';
import type { EmulatedStep, Server } from './commands.js';
import { erase, writeImage } from './disk.js';

export interface EmulatedAgentOptions extends CallerOptions {
  /** An existing file that stands for the disk. It is the only thing that the agent writes to. */
  readonly disk: string;
  /** Besides `write_image`, the two erasing steps and those of software RAID. */
  readonly steps?: readonly EmulatedStep[];
  /** Default 5 s. It also beats as soon as a command ends. */
  readonly heartbeatMs?: number;
  /** The agent has been told to power its server off. */
  readonly onShutDown?: () => void;
}

const METADATA_BYTES = 34 * 512;

/** Speaks ironic-python-agent's protocol for one server, across its boots. */
export class EmulatedAgent implements Server {
  readonly steps: readonly EmulatedStep[];
  /** The hardware manager's version. Changing it makes the next step report a mismatch. */
  version = '1';
  /** Every step that was started, in order. */
  readonly stepsRun: { readonly step: string; readonly args: Record<string, unknown> }[] = [];
  /** The name of every command that was accepted, in order. */
  readonly commands: string[] = [];
  /** The node, as the last command that had it gave it. */
  node: unknown;
  rescuePassword: string | undefined;
  /** Awaited before each step's work, to delay it. Throwing fails the step. */
  beforeStep: ((step: string) => unknown) | undefined;
  /** Awaited after a command is accepted and before it is answered. */
  beforeAnswer: ((command: string) => unknown) | undefined;
  /** False drops every call to it, while its heartbeats still go out. */
  reachable = true;
  #boot: AgentBoot | undefined;

  constructor(private readonly options: EmulatedAgentOptions) {
    const { disk, steps = [] } = options;
    const erasing = { kind: 'clean', abortable: true } as const;
    this.steps = [
      { kind: 'deploy', step: 'write_image', run: (args) => writeImage(disk, args) },
      { ...erasing, step: 'erase_devices', priority: 10, run: () => erase(disk) },
      { ...erasing, step: 'erase_devices_metadata', priority: 99, run: () => erase(disk, METADATA_BYTES) },
      { ...erasing, interface: 'raid', step: 'delete_configuration' },
      // It builds nothing, and reports the arrays that it was asked for.
      {
        ...erasing,
        interface: 'raid',
        step: 'create_configuration',
        run: () => Object(this.node).target_raid_config,
      },
      { kind: 'deploy', interface: 'raid', step: 'apply_configuration', run: (args) => args.raid_config },
      ...steps,
    ];
  }

  get inventory(): object {
    const interfaces = this.options.macs.map((mac_address, index) => ({
      name: `eth${index}`,
      mac_address,
      ipv4_address: index === 0 ? '192.0.2.10' : null,
      has_carrier: index === 0,
      speed_mbps: 25_000,
    }));
    return {
      interfaces,
      hostname: 'emulated',
      cpu: {
        architecture: 'x86_64',
        count: 32,
        frequency: '3000.0000',
        model_name: 'Emulated CPU',
        flags: ['vmx'],
      },
      memory: { physical_mb: 65_536, total: 64 * 1024 ** 3 },
      disks: [{ name: '/dev/sda', size: 480 * 1024 ** 3, rotational: false }],
      boot: { current_boot_mode: 'uefi', pxe_interface: null },
      system_vendor: { manufacturer: 'Statehouse', product_name: 'Emulated Server' },
    };
  }

  /** The current boot's token. */
  get token(): string | undefined {
    return this.#boot?.token;
  }

  /** `told` is what its kernel arguments say, if the media was built for this boot. */
  boot(told?: Partial<CallerOptions>): void {
    this.powerOff();
    this.#boot = new AgentBoot({ ...this.options, ...told }, this, (name, params) => {
      this.commands.push(name);
      if ('node' in params) this.node = params.node;
      return this.beforeAnswer?.(name);
    });
    // As with the real one, an agent that was powered off or got no token just falls silent.
    this.#boot.run(this.options.heartbeatMs ?? 5000).catch(() => {});
  }

  powerOff(): void {
    this.#boot?.powerOff();
    this.#boot = undefined;
  }

  async runStep({ step, run }: EmulatedStep, args: Record<string, unknown>): Promise<unknown> {
    const boot = this.#boot;
    this.stepsRun.push({ step, args });
    await this.beforeStep?.(step);
    boot?.signal.throwIfAborted();
    return run?.(args);
  }

  setRescuePassword(password: string): void {
    this.rescuePassword = password;
  }

  shutDown(): void {
    this.options.onShutDown?.();
  }
}
