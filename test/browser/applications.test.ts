import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  button,
  expectState,
  expectTexts,
  fact,
  keepPicture,
  launchChromium,
  openPage,
  submit,
} from '../support/dashboard/browser.js';
import { type Cluster, startCluster } from '../support/yarn/cluster.js';

let browser: Browser;
let cluster: Cluster;

beforeAll(async () => {
  [browser, cluster] = await Promise.all([launchChromium(), startCluster()]);
  await cluster.startWorker();
});
afterAll(() => Promise.all([browser?.close(), cluster?.stop()]));

const openApp = (id: string) =>
  openPage(browser, `${cluster.service.url}/#/machines/yarn-rm-app/instances/${id}`);

test("a failed job's tree leads through its task and attempt to the process and its stderr", async () => {
  const input = join(cluster.folder(), 'in.txt');
  writeFileSync(input, 'one line\n');
  const mapper = "seq 100 >&2; printf '\\033[31m<b>坏了</b>\\033[0m' >&2; exit 3";
  const app = await cluster.submitJob({
    input,
    output: join(cluster.folder(), 'out'),
    mapper,
    maps: 1,
    taskAttempts: 1,
  });
  const page = await openApp(app);
  await expectTexts(fact(page, 'Result'), ['FAILED']);
  await expectTexts(page.locator('.title .pill.bad'), ['FINISHED']);

  const below = (...kinds: string[]) =>
    page.locator(`.family${kinds.map((kind) => ` > ul > li[data-key^="yarn-${kind}/"]`).join('')} > .twig`);
  const toTask = ['rm-app-attempt', 'mr-job', 'mr-task'];
  const process = below(...toTask, 'mr-task-attempt', 'rm-container', 'nm-container');
  await expectTexts(below(...toTask).locator('.pill'), ['FAILED']);
  await process.waitFor();
  await below(...toTask)
    .getByRole('button')
    .click();
  expect(await process.count()).toBe(0);
  await page.keyboard.press('Enter');
  await process.getByRole('link').click();
  await expectTexts(page.locator('figure pre'), [expect.stringMatching(/100\n<b>坏了<\/b>\s*$/)]);
  await expectTexts(page.locator('.title .pill.bad'), ['DONE']);
  const [box, text] = await Promise.all(
    ['.tail', '.tail pre'].map((name) => page.locator(name).boundingBox()),
  );
  expect([text!.y < box!.y, Math.round(text!.y + text!.height - box!.y - box!.height)]).toEqual([true, 0]);
  await expectTexts(fact(page, 'Exit code'), ['3']);
});

test('a running application is killed, and then deleted', async () => {
  const app = await cluster.submitApp('sleep 600');
  const page = await openApp(app);
  await expectState(page, 'RUNNING');
  await button(page, 'Kill…').click();
  await submit(page, 'Kill');
  await expectState(page, 'KILLED');
  await button(page, 'Delete…').click();
  await submit(page, 'Delete');
  await expectTexts(page.locator('h1'), ['Applications']);
  expect((await cluster.get(`/ws/v1/cluster/apps/${app}`)).status).toBe(404);
});

test('a running job shows its progress, what its tasks report and its counters', async () => {
  const folder = cluster.folder();
  writeFileSync(join(folder, 'in.txt'), 'fast\nslow\n');
  const mapper =
    'echo reporter:counter:Mine,Seen,1 >&2; if grep -q slow; then echo reporter:status:Halfway >&2; sleep 600; fi';
  const page = await openApp(
    await cluster.submitJob({ input: join(folder, 'in.txt'), output: join(folder, 'out'), mapper, maps: 2 }),
  );
  await expectTexts(fact(page, 'Maps'), ['1 of 2 done']);
  await expectTexts(fact(page, 'Tasks report'), [expect.stringContaining('Halfway')]);
  await expectTexts(fact(page, 'Counters'), [expect.stringContaining('Mine Seen 1')]);
  expect(Number(await page.getByLabel('Progress of the maps').getAttribute('value'))).toBeGreaterThanOrEqual(
    1,
  );
  await keepPicture(page, 'job');
});
