import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { temporaryFolder } from '../../support/host/process.js';
import { runCli } from '../../support/machines/cli.js';

const ROOT = join(import.meta.dirname, '../../..');
const cwd = temporaryFolder();
afterAll(() => rmSync(cwd, { recursive: true }));
const cli = (line: string) => runCli(line.split(' '), { cwd });
const save = (name: string, text: string) => writeFileSync(join(cwd, name), text);

test.each(['order/order.yaml', 'onboarding/onboarding.ts'])('%s is sound', async (file) => {
  const { code, stdout } = await runCli(['verify', join(ROOT, 'examples', file)], { cwd });
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/^No fault in \d+ situations. The search was complete/),
  ]);
});

test("the manual's bug is found as it shows, and its saved test fails until the manual's fix", async () => {
  const page = readFileSync(join(ROOT, 'docs/verify.md'), 'utf8');
  const [faulty = '', mend = ''] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
  save('ticket.yaml', faulty);
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/statehouse'));
  const savedTest = () =>
    spawnSync(process.execPath, ['--test', 'ticket.test.mjs'], { cwd, encoding: 'utf8' });

  const { code, stdout } = await cli('verify ticket.yaml --save ticket.test.mjs');
  expect(code).toBe(2);
  expect(page).toContain(stdout);
  expect(savedTest()).toMatchObject({ status: 1, stdout: expect.stringContaining('does not hold') });
  expect((await cli('verify ticket.yaml --save ticket.test.mjs')).stderr).toContain('it exists');

  save('ticket.yaml', faulty.replace(/.*from: charging, event: cancel.*\n/, mend));
  expect([(await cli('verify ticket.yaml')).code, savedTest().status]).toEqual([0, 0]);
});

test('a search that is cut off says so, and bad options are refused by name', async () => {
  const order = join(ROOT, 'examples/order/order.yaml');
  expect(await cli(`verify ${order} --situations 20`)).toMatchObject({
    code: 8,
    stdout: expect.stringContaining('so this is no proof'),
  });
  save('examples.yaml', 'order: { evnts: {} }');
  expect(await cli(`verify ${order} --examples examples.yaml`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('evnts'),
  });
  expect(await cli(`verify ${order} --seconds soon`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('seconds'),
  });
});
