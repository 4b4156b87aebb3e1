import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Folders } from '../../../src/products/yarn/worker/folders.js';
import { temporaryFolder } from '../../support/host/process.js';

function workerFolders() {
  const root = temporaryFolder();
  onTestFinished(() => rmSync(root, { recursive: true }));
  return new Folders(root);
}

test("an application's logs age from its end, however long it ran", async () => {
  const folders = workerFolders();
  const logsOf = (app: string) => join(folders.root, 'logs', app);
  const yesterday = new Date(Date.now() - 86_400_000);
  for (const app of ['long', 'old']) {
    mkdirSync(folders.logs(app, 'container'), { recursive: true });
    utimesSync(logsOf(app), yesterday, yesterday);
  }
  mkdirSync(folders.app('long'), { recursive: true });
  await folders.tidy();
  await folders.removeApps();
  await folders.tidy();
  expect(['long', 'old'].map(logsOf).map(existsSync)).toEqual([true, false]);
});

test('folders that a command has made read-only are removed too', () => {
  const folders = workerFolders();
  chmodSync(folders.root, 0o777);
  // Root may remove anything, so this runs in a process that can give that up.
  const script = `
    import { execSync } from 'node:child_process';
    import { Folders } from '${new URL('../../../dist/src/products/yarn/worker/folders.js', import.meta.url)}';
    if (process.getuid() === 0) process.setuid(65534);
    execSync('mkdir -p apps/a/cache/module && touch apps/a/cache/module/file && chmod -R a-w apps/a/cache');
    await new Folders('.').removeApps();`;
  execFileSync(process.execPath, ['--input-type=module', '--eval', script], { cwd: folders.root });
  expect(existsSync(folders.app('a'))).toBe(false);
});
