import { createHash } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CliError, EXIT, printable } from '../../../kit/cli/index.js';
import { messageOf } from '../../../kit/index.js';
import { EmulatedAgent, EmulatedInstaller, readBootMedia } from '../agent/emulator/index.js';
import {
  type Boot,
  type EmulatedBmc,
  type Emulator,
  type Quirk,
  startEmulator,
} from '../redfish/emulator/index.js';

export interface EmulateOptions {
  readonly port: number;
  readonly count: number;
  readonly quirk: Quirk[];
  /** What a prebuilt ISO behaves as. */
  readonly iso: 'silent' | 'agent' | 'installer';
  /** The service that a prebuilt ISO calls. */
  readonly service: string;
}

const DISK_BYTES = 1024 * 1024;
const POWER_DELAY_MS = 500;

/** Prints the servers as a CSV for `statehouse import`, and serves them until it is interrupted. */
export async function emulate(options: EmulateOptions): Promise<void> {
  const lab = await startEmulator({ port: options.port }).catch((error: unknown) => {
    throw new CliError(
      `Cannot listen on port ${options.port}: ${messageOf(error)}. Choose another with --port.`,
      EXIT.invalid,
    );
  });
  const disks = await mkdtemp(join(tmpdir(), 'statehouse-disks-'));
  process.once('exit', () => rmSync(disks, { recursive: true, force: true }));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(0));

  console.log('name,redfish_address,redfish_username,redfish_password,mac');
  for (let number = 1; number <= options.count; number++) {
    const { name, driverInfo, macs } = addServer(lab, number, disks, options);
    console.log([name, ...Object.values(driverInfo), macs[0] ?? ''].join(','));
  }
  console.error(
    `The BMCs are listening on ${lab.url}\nTheir disks are files in ${disks}. Ctrl+C stops them and removes those.`,
  );
}

function addServer(
  lab: Emulator,
  number: number,
  disks: string,
  { quirk, iso, service }: EmulateOptions,
): EmulatedBmc {
  // The same at every start, so that their nodes know them again, and unlike those on another port.
  const hex = createHash('sha256').update(`${lab.url} ${number}`).digest('hex');
  const uuid = hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
  const macs = ['0a', '0b'].map((last) => `52:${hex.slice(0, 8).replace(/../g, '$&:')}${last}`);
  const bmc = lab.add({ quirks: quirk, identity: { uuid }, macs, powerDelayMs: POWER_DELAY_MS });
  const say = (text: string): void => console.error(`${bmc.name}: ${printable(text)}`);
  const disk = join(disks, `${bmc.name}.raw`);
  writeFileSync(disk, Buffer.alloc(DISK_BYTES));
  const caller = { api: service, macs };
  const agent = new EmulatedAgent({ ...caller, disk, onShutDown: () => bmc.setPower('Off') });
  agent.beforeStep = (step) => say(`the agent runs ${step}`);
  let installer: EmulatedInstaller | undefined;

  async function boot({ device, mode, image }: Boot): Promise<void> {
    say(`boots from ${device} (${mode})`);
    if (image === undefined) return;
    const told = await readBootMedia(image);
    if (bmc.power !== 'On') return;
    if (told || iso === 'agent')
      return agent.boot(told ?? { inspectionUrl: `${service}/v1/continue_inspection` });
    if (iso === 'silent') return say('a prebuilt ISO never calls back, unless --iso says what it is');
    installer = new EmulatedInstaller(caller);
    await installer.run();
  }
  bmc.onBoot = (booted) => void boot(booted).catch((error: unknown) => say(messageOf(error)));
  bmc.onPowerOff = () => {
    say('is off');
    agent.powerOff();
    installer?.powerOff();
  };
  return bmc;
}
