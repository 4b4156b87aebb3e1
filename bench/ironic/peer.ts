import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { freePort } from '../../test/support/free-port.js';
import { eventually } from '../../test/support/service.js';

export interface Ironic {
  url: string;
  cpuMs(): Promise<number>;
  stop(): Promise<void>;
}

/** Debian's packages are installed for this Python only. */
const PYTHON = '/usr/bin/python3';

const configuration = (port: number, data: string): string => `
[DEFAULT]
host = bench
my_ip = 127.0.0.1
auth_strategy = noauth
rpc_transport = none
state_path = ${data}
tempdir = ${data}
log_file = ${data}/ironic.log
enabled_hardware_types = redfish
enabled_bios_interfaces = no-bios
enabled_boot_interfaces = redfish-virtual-media
enabled_deploy_interfaces = ramdisk
enabled_inspect_interfaces = no-inspect
enabled_management_interfaces = redfish
enabled_network_interfaces = noop
enabled_power_interfaces = redfish
enabled_raid_interfaces = no-raid
enabled_vendor_interfaces = no-vendor
default_network_interface = noop

[api]
host_ip = 127.0.0.1
port = ${port}

[conductor]
automated_clean = false
sync_power_state_interval = 0

[database]
connection = sqlite:///${data}/ironic.sqlite
sqlite_synchronous = false

[deploy]
http_root = ${data}
http_url = http://127.0.0.1:${port}/unused
# The BMC is given the ISO's own URL, as in Statehouse. By default Ironic would copy the ISO first.
ramdisk_image_download_source = http

[dhcp]
dhcp_provider = none

[nova]
send_power_notifications = false

[oslo_concurrency]
lock_path = ${data}

[redfish]
use_swift = false
`;

/** Debian's Ironic with the `redfish` driver: API and conductor in one process, on SQLite without fsync. */
export async function startIronic(): Promise<Ironic> {
  if (spawnSync(PYTHON, ['-c', 'import ironic, sushy']).status !== 0) {
    throw new Error(
      'Ironic is not installed: apt-get install --no-install-recommends python3-ironic python3-sushy',
    );
  }
  const data = mkdtempSync(join(tmpdir(), 'ironic-'));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const file = join(data, 'ironic.conf');
  writeFileSync(file, configuration(port, data));
  const command = (name: string): string[] => [
    '-c',
    `from ironic.cmd.${name} import main; main()`,
    '--config-file',
    file,
  ];
  // Python searches the whole environment for a proxy at each request, so a large one would slow Ironic.
  const env = { PATH: process.env.PATH };
  execFileSync(PYTHON, [...command('dbsync'), 'create_schema'], { env, stdio: 'pipe' });
  const child = spawn(PYTHON, command('singleprocess'), { env, stdio: 'ignore' });
  const ended = once(child, 'exit');

  async function stop(): Promise<void> {
    child.kill('SIGKILL');
    await ended;
    rmSync(data, { recursive: true });
  }
  try {
    await eventually(async () => {
      const answer = await fetch(`${url}/v1/drivers`);
      z.object({ drivers: z.array(z.unknown()).nonempty() }).parse(await answer.json());
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return { url, cpuMs: async () => cpuMsOf(Number(child.pid)), stop };
}

/** Linux reports CPU time in hundredths of a second. */
const TICK_MS = 10;

/** User and system time of the process and of its finished children: fields 14 to 17 in proc(5). */
function cpuMsOf(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fromThird = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fromThird.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) * TICK_MS;
}
