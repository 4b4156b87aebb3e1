import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { EmulatedInstaller } from '../../src/products/ironic/agent/emulator/index.js';
import { type Emulator, startEmulator } from '../../src/products/ironic/redfish/emulator/index.js';
import {
  button,
  expectState,
  expectTexts,
  fact,
  field,
  launchChromium,
  openPage,
  submit,
} from '../support/dashboard/browser.js';
import { add, faultOf, type IronicApi, ironicApi } from '../support/ironic-api/api.js';
import { eventually, type Service, startService } from '../support/service.js';

const ISO = 'http://images.example/linux.iso';

let browser: Browser;
let service: Service;
let lab: Emulator;
let ironic: IronicApi;

beforeAll(async () => {
  [browser, service, lab] = await Promise.all([launchChromium(), startService(), startEmulator()]);
  ironic = ironicApi(service.url);
});
afterAll(() => Promise.all([browser?.close(), service?.stop(), lab?.close()]));

const openNode = (uuid: string) =>
  openPage(browser, `${service.url}/#/machines/ironic-node/instances/${uuid}`);
const events = (page: Page) => page.getByRole('group', { name: 'Events', exact: true }).getByRole('button');

test('a server goes from enrolment to active with the buttons alone', async () => {
  const bmc = lab.add();
  const { redfish_address, redfish_username, redfish_password } = bmc.driverInfo as Record<string, string>;
  const page = await openPage(browser, service.url);
  await page.getByRole('navigation').getByText('Nodes').click();
  await button(page, 'Enroll a node…').click();
  await field(page, 'Name').fill('web-1');
  await field(page, 'BMC address').fill(redfish_address!);
  await field(page, 'BMC user').fill(redfish_username!);
  await field(page, 'BMC password').fill(redfish_password!);
  await field(page, 'Deploy interface').selectOption('installer');
  await submit(page, 'Enroll');
  await expectState(page, 'enroll');
  await expectTexts(events(page), ['manage']);

  await button(page, 'manage').click();
  await expectState(page, 'manageable');
  await expectTexts(fact(page, 'Power'), ['off']);
  // The installer finds its node by the ports that this creates.
  await button(page, 'inspect').click();
  await expectTexts(page.locator('.timeline .pill').nth(1), ['inspecting']);
  await expectTexts(fact(page, 'Ports').locator('code'), bmc.macs);
  await expectTexts(events(page), expect.arrayContaining(['adopt…']));
  await button(page, 'provide…').click();
  await submit(page, 'provide');
  await expectState(page, 'available');

  const inserting = bmc.hold('insert');
  await button(page, 'deploy…').click();
  await field(page, 'Boot ISO').fill(ISO);
  await submit(page, 'deploy');
  await expectState(page, 'deploying');
  await expectTexts(fact(page, 'Current step'), [expect.stringMatching(/^attach .*boot_iso/)]);
  inserting.release();
  await expectState(page, 'wait call-back');
  await expectTexts(fact(page, 'Power'), ['on']);
  expect(bmc.boots).toMatchObject([{ device: 'cdrom', image: ISO }]);

  await new EmulatedInstaller({ api: service.url, macs: bmc.macs }).run();
  await expectState(page, 'active');
  expect(bmc.boots.map(({ device }) => device)).toEqual(['cdrom', 'disk']);
  expect(await page.locator('.timeline .pill').allTextContents()).toEqual(
    [
      'enroll',
      'verifying',
      'manageable',
      'inspecting',
      'manageable',
      'cleaning',
      'available',
      'deploying',
      'wait call-back',
      'deploying',
      'active',
    ].reverse(),
  );
  expect(await page.locator('pre').textContent()).toContain('"redfish_password": "******"');
  await expectTexts(events(page), ['rebuild…', 'undeploy…', 'service…']);
});

test('a server that never calls back counts down and fails, with no reload', async () => {
  const fields = { driver: 'redfish', deploy_interface: 'installer', instance_info: { boot_iso: ISO } };
  const uuid = await ironic.node(
    { ...fields, name: 'web-2', driver_info: lab.add().driverInfo },
    'manage',
    'inspect',
    'provide',
  );
  const page = await openNode(uuid);
  await button(page, 'deploy…').click();
  await submit(page, 'deploy');
  await expectState(page, 'wait call-back');
  const first = await page.getByRole('timer').textContent();
  expect(first).toMatch(/^(2\d|30)m \d+s$/);
  await eventually(async () => expect(await page.getByRole('timer').textContent()).not.toBe(first));

  // Only now is the timeout made short, so that a slow machine cannot miss the countdown.
  await button(page, 'abort…').click();
  await submit(page, 'abort');
  await expectState(page, 'deploy failed');
  await ironic.settled(uuid);
  await ironic.patch(`nodes/${uuid}`, [add('/driver_info/deploy_callback_timeout', 2)]);
  await ironic.drive(uuid, 'active');

  const timedOut = /timeout|timed out/i;
  await expectTexts(page.locator('.card .notice.bad:not(:empty)'), [expect.stringMatching(timedOut)]);
  await expectState(page, 'deploy failed');
  const failure = page.locator('.timeline li.bad').first();
  expect(await failure.locator('.event').textContent()).toBe('fail');
  expect(await failure.locator('.error').textContent()).toMatch(timedOut);
  const waited = await page.locator('.timeline li.wait .stay').first().textContent();
  expect(Number.parseFloat(waited!)).toBeGreaterThanOrEqual(2);
  expect(await page.getByRole('timer').count()).toBe(0);
});

test('a teardown asks first, starts on Cancel, and is refused if the node has changed since', async () => {
  const uuid = await ironic.node({ name: 'db-1' }, 'manage', 'provide', 'active');
  const page = await openNode(uuid);
  await button(page, 'undeploy…').click();
  expect(await page.getByRole('dialog').textContent()).toContain('Undeploy db-1?');
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect((await ironic.show(`nodes/${uuid}`)).provision_state).toBe('active');

  await button(page, 'undeploy…').click();
  await ironic.drive(uuid, 'rebuild');
  await submit(page, 'undeploy');
  await expectTexts(page.getByRole('dialog').getByRole('alert'), [
    expect.stringMatching(/has changed.*rebuild, by local/s),
  ]);
  expect((await ironic.show(`nodes/${uuid}`)).provision_state).toBe('active');

  await submit(page, 'undeploy anyway');
  await expectState(page, 'available');
});

test('a question left open does not cut the power of a server that was deployed meanwhile', async () => {
  const uuid = await ironic.node({}, 'manage', 'provide');
  const page = await openNode(uuid);
  await button(page, 'Power on').click();
  await button(page, 'Power off…').click();
  await ironic.drive(uuid, 'active');
  await submit(page, 'Power off');
  await expectTexts(page.getByRole('dialog').getByRole('alert'), [
    expect.stringContaining('It is now in active'),
  ]);
  expect(await ironic.show(`nodes/${uuid}`)).toMatchObject({
    power_state: 'power on',
    target_power_state: null,
  });
});

test('a deploy that is refused does not save its image', async () => {
  const fields = {
    driver: 'redfish',
    deploy_interface: 'ramdisk',
    driver_info: lab.add().driverInfo,
    instance_info: { boot_iso: ISO },
  };
  const uuid = await ironic.node(fields, 'manage', 'provide');
  await ironic.patch(`nodes/${uuid}`, [add('/maintenance', true)]);
  const page = await openNode(uuid);
  await button(page, 'deploy…').click();
  await field(page, 'Boot ISO').fill('http://images.example/other.iso');
  await submit(page, 'deploy');
  await expectTexts(page.getByRole('dialog').getByRole('alert'), [expect.stringContaining('maintenance')]);
  expect((await ironic.show(`nodes/${uuid}`)).instance_info).toEqual({ boot_iso: ISO });
});

test('work in progress can be cancelled', async () => {
  const uuid = await ironic.node({}, 'manage', 'provide');
  await ironic.patch(`nodes/${uuid}`, [add('/driver_info/fake_delay', 3000)]);
  await ironic.provision(uuid, 'active');
  const page = await openNode(uuid);
  await button(page, 'Cancel operation…').click();
  await submit(page, 'Cancel operation');
  await expectState(page, 'deploy failed');
});

test('an edit keeps the masked password, and shows refusals as Ironic words them', async () => {
  await ironic.node({ name: 'taken' });
  const uuid = await ironic.node({ name: 'db-2', driver: 'redfish', driver_info: lab.add().driverInfo });
  const refusal = faultOf(await ironic.patch(`nodes/${uuid}`, [add('/name', 'taken')]));
  const page = await openNode(uuid);
  await button(page, 'Edit…').click();
  await field(page, 'Name').fill('taken');
  await submit(page, 'Save');
  await expectTexts(page.getByRole('dialog').getByRole('alert'), [refusal]);
  await field(page, 'Name').fill('db-3');
  await field(page, 'BMC certificate').selectOption('Do not verify');
  await submit(page, 'Save');
  await expectTexts(page.locator('h1'), ['db-3']);
  expect((await ironic.show('nodes/db-3')).driver_info.redfish_verify_ca).toBe('false');

  await button(page, 'manage').click();
  await expectState(page, 'manageable');
  await button(page, 'Power on').click();
  await expectTexts(fact(page, 'Power'), ['on']);
  await button(page, 'Maintenance…').click();
  await field(page, 'Reason').fill('<b>风扇</b> "broken"');
  await submit(page, 'Start');
  await expectTexts(fact(page, 'Maintenance'), ['<b>风扇</b> "broken"']);
  await button(page, 'Remove node…').click();
  expect(await page.getByRole('dialog').textContent()).toContain('if it is running it keeps running');
  await submit(page, 'Remove');
  await expectTexts(page.locator('h1'), ['Nodes']);
  expect((await ironic.get(`nodes/${uuid}`)).status).toBe(404);
});

test("the diagram shows Ironic's 30 states in order, whole and legible, with live counts", async () => {
  const page = await openPage(browser, `${service.url}/#/machines/ironic-node`);
  await eventually(async () => expect(await page.locator('.state').count()).toBe(30));
  const frame = (await page.locator('.viewport').boundingBox())!;
  const boxes = new Map();
  for (const name of await page.locator('.state .name').all()) {
    const box = (await name.boundingBox())!;
    expect(box.height).toBeGreaterThan(12);
    expect(box.x + box.width).toBeLessThan(frame.x + frame.width);
    expect(box.y + box.height).toBeLessThan(frame.y + frame.height);
    boxes.set(await name.textContent(), box);
  }
  const heights = ['enroll', 'manageable', 'cleaning', 'available', 'deploying', 'active'].map(
    (name) => boxes.get(name).y,
  );
  expect(heights).toEqual(heights.toSorted((a, b) => a - b));

  await ironic.node({ name: 'gpu-1', driver_info: { fake_fail: 'inspect' } }, 'manage', 'inspect');
  await expectTexts(page.locator('[data-state="inspect failed"] .badge'), ['1']);
  await page.locator('[data-state="inspect failed"]').click();
  await expectTexts(page.locator('td a'), ['gpu-1']);
});
