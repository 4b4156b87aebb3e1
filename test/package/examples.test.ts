import { execFile, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, type TestContext, test } from 'vitest';
import { freePort } from '../support/free-port.js';
import { cleanEnvironment, watch } from '../support/host/process.js';
import { useInstalledPackage } from '../support/installed-package.js';
import { eventually } from '../support/service.js';

const folder = useInstalledPackage();
const run = promisify(execFile);

/** Types a page's two terminals as they are written, except for the ports, and gives what the second printed. */
async function follow(page: string, example: string, { onTestFinished }: TestContext): Promise<string> {
  const manual = readFileSync(join(folder, 'node_modules/statehouse/docs', page), 'utf8');
  const [first, second] = [...manual.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands);
  if (!manual.includes(`(../examples/${example})`))
    expect(manual).toContain(readFileSync(join('examples', example), 'utf8'));

  const cwd = join(folder, page);
  mkdirSync(cwd);
  symlinkSync(join(folder, 'node_modules'), join(cwd, 'node_modules'));
  // What `npm init` writes, which is the least convenient for ES modules.
  writeFileSync(join(cwd, 'package.json'), '{ "type": "commonjs" }');
  const port = String(await freePort());
  const env = cleanEnvironment({
    SCREENER_PORT: port,
    SHOP_PORT: port,
    CLOUD_PORT: port,
    npm_config_offline: 'true',
  });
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
    if (first.includes('.mjs &')) expect(terminal.output()).toMatch(/The \w+ is listening/);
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

test.concurrent('the order runs as the manual says', async (context) => {
  const output = await follow('workflows.md', 'order/order.yaml', context);
  expect(output).toMatch(/book +cancelled .*\nboat +review .*\nbroke +unpaid /);
  expect(readFileSync('examples/order/order.yaml', 'utf8').split('\n').length).toBeLessThan(60);
});

test.concurrent('the onboarding runs as the manual says', async (context) => {
  const output = await follow('statecharts.md', 'onboarding/onboarding.ts', context);
  expect(output).toMatch(/acme +live .*\nlate +abandoned /);
});
