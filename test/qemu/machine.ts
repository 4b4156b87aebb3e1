import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Boot, EmulatedBmc } from '../../src/products/ironic/redfish/emulator/index.js';

/** All that a guest can reach. */
export const SERVICE = '10.0.2.100';
export const IMAGES = '10.0.2.101';

export interface MachineOptions {
  /** The file that is its disk. */
  disk: string;
  /** The host's ports that SERVICE and IMAGES lead to. */
  servicePort: number;
  imagesPort: number;
  /** The host's port that leads to the guest's 9999. */
  agentPort: number;
  memoryMb?: number;
}

/** Makes QEMU the server behind an emulated BMC. It reads the CD over HTTP, in ranges, as a real BMC does. */
export function attachQemu(
  bmc: EmulatedBmc,
  { disk, servicePort, imagesPort, agentPort, memoryMb = 256 }: MachineOptions,
) {
  let running: ChildProcess | undefined;
  let ended: Promise<unknown> = Promise.resolve();
  let output = '';
  const network = [
    ...['user', 'restrict=on', 'ipv6=off', 'id=net', `hostfwd=tcp:127.0.0.1:${agentPort}-:9999`],
    `guestfwd=tcp:${SERVICE}:80-cmd:busybox nc 127.0.0.1 ${servicePort}`,
    `guestfwd=tcp:${IMAGES}:80-cmd:busybox nc 127.0.0.1 ${imagesPort}`,
  ];

  function start({ mode, image }: Boot) {
    const cd = [
      '-drive',
      `id=cd,if=none,media=cdrom,format=raw,readonly=on,file=${image}`,
      '-device',
      'ide-cd,drive=cd,bootindex=0',
    ];
    const qemu = spawn('qemu-system-x86_64', [
      ...[
        '-machine',
        'q35,accel=tcg',
        '-m',
        String(memoryMb),
        '-nodefaults',
        '-display',
        'none',
        '-serial',
        'stdio',
      ],
      ...(mode === 'uefi' ? ['-bios', '/usr/share/ovmf/OVMF.fd'] : []),
      ...[
        '-drive',
        `id=disk,if=none,format=raw,file=${disk}`,
        '-device',
        'virtio-blk-pci,drive=disk,bootindex=1',
      ],
      ...(image ? cd : []),
      ...['-netdev', network.join(), '-device', `virtio-net-pci,netdev=net,romfile=,mac=${bmc.macs[0]}`],
    ]);
    running = qemu;
    for (const stream of [qemu.stdout, qemu.stderr]) stream.on('data', (text) => (output += text));
    ended = once(qemu, 'exit').then(() => running === qemu && bmc.setPower('Off'));
  }
  function powerOff() {
    running?.kill('SIGKILL');
    running = undefined;
  }

  // The last one holds the disk and the port until it has gone.
  bmc.onBoot = (boot) => void ended.then(() => bmc.power === 'On' && start(boot));
  bmc.onPowerOff = powerOff;
  return { powerOff, console: () => output };
}
