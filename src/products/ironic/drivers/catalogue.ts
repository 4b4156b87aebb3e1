export const INTERFACE_KINDS = [
  'bios',
  'boot',
  'console',
  'deploy',
  'firmware',
  'inspect',
  'management',
  'network',
  'power',
  'raid',
  'rescue',
  'storage',
  'vendor',
] as const;
export type InterfaceKind = (typeof INTERFACE_KINDS)[number];
export type Interfaces = Record<`${InterfaceKind}_interface`, string>;

export interface Driver {
  /** The choices for each kind. The first is the default. */
  readonly interfaces: Readonly<Record<InterfaceKind, readonly [string, ...string[]]>>;
  /** The keys of `driver_info` that it reads, each with a description. */
  readonly properties: Readonly<Record<string, string>>;
}

export const FAKE_HARDWARE = 'fake-hardware';

const waitProperties = {
  deploy_callback_timeout: 'Seconds of silence allowed in "wait call-back"; 0 is no limit. Optional.',
  clean_callback_timeout: 'Seconds of silence allowed in "clean wait"; 0 is no limit. Optional.',
  inspect_wait_timeout: 'Seconds of silence allowed in "inspect wait"; 0 is no limit. Optional.',
  rescue_callback_timeout: 'Seconds of silence allowed in "rescue wait"; 0 is no limit. Optional.',
  service_callback_timeout: 'Seconds of silence allowed in "service wait"; 0 is no limit. Optional.',
  overall_wait_timeout: 'Seconds that one wait may last, heartbeats or not; 0 is no limit. Optional.',
};

const REDFISH: Driver = {
  interfaces: {
    bios: ['redfish', 'no-bios'],
    boot: ['redfish-virtual-media', 'redfish-https'],
    console: ['no-console'],
    deploy: ['direct', 'custom-agent', 'installer', 'ramdisk'],
    firmware: ['redfish', 'no-firmware'],
    inspect: ['redfish', 'agent', 'no-inspect'],
    management: ['redfish'],
    network: ['noop'],
    power: ['redfish'],
    // The same step deletes hardware volumes or software arrays, so which it is has to be said.
    raid: ['no-raid', 'redfish', 'agent'],
    rescue: ['no-rescue', 'agent'],
    storage: ['noop'],
    vendor: ['redfish', 'no-vendor'],
  },
  properties: {
    redfish_address: 'The URL or host name of the BMC. Required.',
    redfish_system_id: 'The path of the system. Required if the BMC has several.',
    redfish_username: 'An account on the BMC. Optional.',
    redfish_password: 'The password of that account. Optional.',
    redfish_verify_ca: 'True, false, or the CA certificate of the BMC. Optional; default true.',
    redfish_auth_type: 'auto, basic or session. Optional; default auto.',
    redfish_request_timeout: 'Seconds allowed for one request to the BMC. Optional.',
    redfish_connection_attempts: 'Tries of one step while the BMC does not answer. Optional; default 5.',
    redfish_step_timeout: 'Seconds that a BIOS, RAID or firmware step may stall. Optional; default 1800.',
    power_state_change_timeout: 'Seconds allowed for a power change. Optional; default 60.',
    soft_power_off_timeout: 'Seconds allowed for a soft power-off. Optional; default 600.',
    deploy_kernel:
      "The URL of the agent's kernel. With deploy_ramdisk, it serves direct deploys, cleaning and servicing.",
    deploy_ramdisk: "The URL of the agent's initramfs.",
    deploy_iso: 'The URL of a prebuilt ISO of the agent, in place of those two.',
    rescue_kernel: "The URL of the rescue agent's kernel. With rescue_ramdisk, it serves rescue.",
    rescue_ramdisk: "The URL of the rescue agent's initramfs.",
    rescue_iso: 'The URL of a prebuilt ISO of the rescue agent, in place of those two.',
    bootloader: 'The URL of an EFI system partition image with GRUB. Required to boot a kernel by UEFI.',
    isolinux_bin: 'The URL of isolinux.bin. Required to boot a kernel by BIOS.',
    ldlinux_c32: 'The URL of ldlinux.c32. Required to boot a kernel by BIOS.',
    kernel_append_params: "Arguments for the agent's kernel. Optional.",
    clean_step_priorities: 'Priorities for automated cleaning, such as "deploy.erase_devices:0". Optional.',
    fast_track: 'True keeps the agent running after inspection and cleaning. Optional.',
    accept_server: "The UUID or serial of a server that may take the place of this node's. Optional.",
    power_off_after_deploy_failure: 'False leaves the server running when a deploy fails. Optional.',
    force_power_state_during_sync: 'True undoes power changes that were made elsewhere. Optional.',
    ...waitProperties,
  },
};

export const DRIVERS: ReadonlyMap<string, Driver> = new Map<string, Driver>([
  [
    FAKE_HARDWARE,
    {
      interfaces: {
        bios: ['fake', 'no-bios'],
        boot: ['fake'],
        console: ['fake', 'no-console'],
        deploy: ['fake', 'direct', 'custom-agent', 'installer', 'ramdisk'],
        firmware: ['fake', 'no-firmware'],
        inspect: ['fake', 'no-inspect'],
        management: ['fake'],
        network: ['noop'],
        power: ['fake'],
        raid: ['fake', 'no-raid'],
        rescue: ['fake', 'no-rescue'],
        storage: ['noop', 'fake'],
        vendor: ['fake', 'no-vendor'],
      },
      properties: {
        fake_delay: 'Seconds that each operation takes. Optional.',
        fake_fail: 'Operations that fail, such as "deploy,clean". Optional.',
        fake_wait: 'Operations that wait for a heartbeat, such as "deploy". Optional.',
        ...waitProperties,
      },
    },
  ],
  ['redfish', REDFISH],
  [
    'idrac',
    {
      ...REDFISH,
      interfaces: {
        ...REDFISH.interfaces,
        bios: ['idrac-redfish', 'redfish', 'no-bios'],
        boot: ['idrac-redfish-virtual-media', 'redfish-https'],
        inspect: ['idrac-redfish', 'agent', 'no-inspect'],
        management: ['idrac-redfish'],
        power: ['idrac-redfish', 'redfish'],
        raid: ['no-raid', 'idrac-redfish', 'agent'],
        vendor: ['idrac-redfish', 'redfish', 'no-vendor'],
      },
    },
  ],
]);

export type Resolution = { readonly interfaces: Interfaces } | { readonly fault: string };

/** Fills in the driver's default for each interface that is not given. */
export function resolveInterfaces(
  driverName: string,
  given: Readonly<Partial<Record<keyof Interfaces, string | null | undefined>>> = {},
): Resolution {
  const driver = DRIVERS.get(driverName);
  if (!driver) {
    return {
      fault: `There is no driver ${JSON.stringify(driverName)}. The drivers are ${[...DRIVERS.keys()].join(', ')}.`,
    };
  }
  const interfaces: Partial<Interfaces> = {};
  for (const kind of INTERFACE_KINDS) {
    const choices = driver.interfaces[kind];
    const chosen = given[`${kind}_interface`] ?? choices[0];
    if (!choices.includes(chosen)) {
      return {
        fault: `The driver ${driverName} has no ${kind} interface ${JSON.stringify(chosen)}. It has ${choices.join(', ')}.`,
      };
    }
    interfaces[`${kind}_interface`] = chosen;
  }
  return { interfaces: interfaces as Interfaces };
}

/** A node of 0.1.0 has no firmware interface, and so has its driver's first. */
export function interfaceOf(
  node: { readonly driver: string } & Partial<Interfaces>,
  kind: InterfaceKind,
): string {
  return node[`${kind}_interface`] ?? DRIVERS.get(node.driver)?.interfaces[kind][0] ?? `no-${kind}`;
}

/** Whether the BMC does this interface's work. */
export function usesRedfish(node: Parameters<typeof interfaceOf>[0], kind: InterfaceKind): boolean {
  return interfaceOf(node, kind).endsWith('redfish');
}
