import { execFile } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll } from 'vitest';
import { cleanEnvironment, temporaryFolder } from './host/process.js';

const run = promisify(execFile);

/** A folder in which the packed build is installed, for all the tests of a file. */
export function useInstalledPackage(): string {
  const folder = temporaryFolder();
  beforeAll(async () => {
    // Other tests are reading the build, so it must not be made again.
    const packed = await run('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', folder]);
    writeFileSync(join(folder, 'package.json'), '{}');
    const install = ['install', '--prefer-offline', '--no-audit', '--no-fund', `./${packed.stdout.trim()}`];
    await run('npm', install, { cwd: folder, env: cleanEnvironment() });
  }, 900_000);
  afterAll(() => rmSync(folder, { recursive: true }));
  return folder;
}
