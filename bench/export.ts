import { execFile } from 'node:child_process';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { CLI, cleanEnvironment, temporaryFolder } from '../test/support/host/process.js';
import { CLIENTS, drive, forTurns } from './support/load.js';
import { WAITING_MACHINE } from './support/machines.js';
import { type MeasuredService, startMeasuredService } from './support/measured-service.js';

const INSTANCES = Number(process.env.BENCH_INSTANCES ?? 100_000);
const REPORT_PEAK = "process.on('exit', () => console.log(process.resourceUsage().maxRSS))";

/** Time and memory to export a fleet with pending timeouts, and to restore it. */
export async function run(): Promise<void> {
  const [original, copy] = [await startMeasuredService(), await startMeasuredService()];
  const folder = temporaryFolder();
  const file = join(folder, 'site.jsonl.gz');
  try {
    await original.call('PUT', '/api/machines/waiting', WAITING_MACHINE);
    await drive(CLIENTS, forTurns(INSTANCES), (number) =>
      original.call('POST', '/api/machines/waiting/instances', { id: `i${number}` }),
    );
    // So that its peak is that of the export.
    await original.restart();
    console.table({
      export: await measure(original, 'export', file),
      restore: await measure(copy, 'restore', file),
    });
    const { total } = await copy.call<{ total: number }>('GET', '/api/machines/waiting/counts');
    console.log(
      `The file has ${(statSync(file).size / 1e6).toFixed(1)} MB, and the copy ${total} instances.`,
    );
  } finally {
    rmSync(folder, { recursive: true });
    await Promise.all([original.stop(), copy.stop()]);
  }
}

async function measure(service: MeasuredService, ...args: string[]): Promise<Record<string, number>> {
  const began = Date.now();
  const probe = `data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`;
  const command = promisify(execFile)(process.execPath, ['--import', probe, CLI, ...args], {
    env: cleanEnvironment({ STATEHOUSE_URL: service.url }),
  });
  const held: number[] = [];
  while (command.child.exitCode === null && command.child.signalCode === null) {
    if ((await service.call<{ hold: unknown }>('GET', '/api/backup')).hold) held.push(Date.now());
    await sleep(200);
  }
  const peakKb = Number((await command).stdout.trim().split('\n').at(-1));
  return {
    seconds: Math.round((Date.now() - began) / 1000),
    'of which held': Math.round(((held.at(-1) ?? 0) - (held[0] ?? 0)) / 1000),
    "service's peak MB": Math.round((await service.usage()).peakResidentMb),
    "command's peak MB": Math.round((peakKb * 1024) / 1e6),
  };
}
