import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { appendFileSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import { startEmulator } from '../src/products/ironic/redfish/emulator/index.js';
import { temporaryFolder } from '../test/support/host/process.js';
import { agentInfo, madeUpFiles, serveFiles } from '../test/support/provisioning/agent-files.js';
import { many, siteOn } from '../test/support/provisioning/site.js';
import { httpClient } from '../test/support/service.js';
import { startMeasuredService } from './support/measured-service.js';

const SERVERS = 50;
const RAMDISK_MB = 500;

/** Fifty servers are deployed at once, and then each reads the whole of its own boot media. */
export async function run(): Promise<void> {
  const folder = temporaryFolder();
  const ramdisk = join(folder, 'ramdisk');
  for (let written = 0; written < RAMDISK_MB; written++) appendFileSync(ramdisk, randomBytes(1e6));
  const [web, lab] = await Promise.all([serveFiles({ ...madeUpFiles(), ramdisk }), startEmulator()]);
  const service = await startMeasuredService((url) => ({ STATEHOUSE_PUBLIC_URL: url }));
  try {
    const site = siteOn({ url: service.url, ...httpClient(service.url) }, lab, { disks: folder });
    const servers = await many(SERVERS, () =>
      site.server({ deploy: 'custom-agent', driverInfo: agentInfo(web) }),
    );
    for (const { bmc } of servers) bmc.onBoot = undefined;
    const began = performance.now();
    await Promise.all(servers.map((server) => server.take('active', 'wait call-back')));
    const booted = performance.now();
    const sizes = await Promise.all(servers.map(({ bmc }) => bytesAt(String(bmc.image))));
    const seconds = (performance.now() - booted) / 1000;
    assert(sizes.every((size) => size > RAMDISK_MB * 1e6));

    const files = join(service.data, 'files');
    const keptMb = readdirSync(files).reduce((sum, name) => sum + statSync(join(files, name)).size, 0) / 1e6;
    console.log(
      `${SERVERS} servers with a ramdisk of ${RAMDISK_MB} MB were powered on after ${((booted - began) / 1000).toFixed(1)} s`,
    );
    console.log(
      `They read ${(sizes.reduce((sum, size) => sum + size) / 1e9).toFixed(1)} GB in ${seconds.toFixed(0)} s`,
    );
    console.log(
      `The service held at most ${(await service.usage()).peakResidentMb.toFixed(0)} MB, and keeps ${keptMb.toFixed(0)} MB of files`,
    );
  } finally {
    await Promise.all([service.stop(), lab.close(), web.close()]);
    rmSync(folder, { recursive: true });
  }
}

async function bytesAt(url: string): Promise<number> {
  let size = 0;
  for await (const chunk of (await request(url)).body) size += chunk.length;
  return size;
}
