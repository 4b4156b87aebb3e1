import { execFile, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, type TestContext, test } from 'vitest';
import { freePort } from '../support/free-port.js';
import { cleanEnvironment, temporaryFolder, watch } from '../support/host/process.js';
import { eventually } from '../support/service.js';

const folder = temporaryFolder();
const run = promisify(execFile);

beforeAll(async () => {
  // Other tests are reading the build, so it must not be made again.
  const packed = await run('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', folder]);
  writeFileSync(join(folder, 'package.json'), '{}');
  const install = ['install', '--prefer-offline', '--no-audit', '--no-fund', `./${packed.stdout.trim()}`];
  await run('npm', install, { cwd: folder, env: cleanEnvironment() });
}, 900_000);
afterAll(() => rmSync(folder, { recursive: true }));

/** Types a page's two terminals as they are written, except for the ports, and gives what the second printed. */
async function follow(page: string, example: string, { onTestFinished }: TestContext): Promise<string> {
  const manual = readFileSync(join(folder, 'node_modules/statehouse/docs', page), 'utf8');
  const [first, second] = [...manual.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands);
  expect(manual).toContain(readFileSync(join('examples', example), 'utf8'));

  const cwd = join(folder, page);
  mkdirSync(cwd);
  symlinkSync(join(folder, 'node_modules'), join(cwd, 'node_modules'));
  // What `npm init` writes, which is the least convenient for ES modules.
  writeFileSync(join(cwd, 'package.json'), '{ "type": "commonjs" }');
  const env = cleanEnvironment({ SCREENER_PORT: String(await freePort()), npm_config_offline: 'true' });
  const terminal = watch(
    spawn('bash', ['-e', '-c', first.replace(' serve ', ' serve --port 0 ')], { cwd, env, detached: true }),
  );
  onTestFinished(async () => {
    process.kill(-terminal.child.pid!, 'SIGKILL');
    await terminal.exited;
  });
  const STATEHOUSE_URL = await eventually(() => {
    const url = /Statehouse is listening on (\S+)\n/.exec(terminal.output())?.[1];
    expect(url, terminal.output()).toBeDefined();
    if (first.includes('screener')) expect(terminal.output()).toContain('The screener is listening');
    return url;
  });
  return (await run('bash', ['-e', '-c', second], { cwd, env: { ...env, STATEHOUSE_URL } })).stdout;
}

test.concurrent('the approval workflow in YAML runs as the manual says', async (context) => {
  const output = await follow('machines.md', 'approval/approval.yaml', context);
  expect(output).toMatch(/escalate +screening -> waiting +hook:screen\n.* expire +waiting -> expired +timer/);
  expect(output).toMatch(/forgotten +expired .*\nlunch +approved .*\ntrip +approved /);
});

test.concurrent('the approval workflow in TypeScript runs as the manual says', async (context) => {
  const output = await follow('typescript.md', 'approval/approval.ts', context);
  expect(output).toContain('{"amount":900,"requester":"ola","approver":"kim"}');
  expect(output).toMatch(/forgotten +expired .*\ntrip +approved /);
  expect(output).toMatch(/pass 3\n. fail 0/);
});

test.concurrent("the kit's route and schedule run as the manual says", async (context) => {
  const output = await follow('kit.md', 'kit/app.ts', context);
  const [, list] = output.split('{"ids":["drill"]}');
  expect(list).toMatch(/drill +lent/);
  expect(list).not.toContain('ladder');
});
