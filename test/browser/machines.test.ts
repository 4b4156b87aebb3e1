import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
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
import { AWKWARD_NAMES, awkwardMachine, SHIPMENT_FILE } from '../support/dashboard/samples.js';
import { eventually, httpClient, type Service, startService } from '../support/service.js';

const SECRET = 'sésame:密码';
const SHIPMENTS = '/machines/shipment/instances';

let browser: Browser;
let service: Service;
let api: ReturnType<typeof httpClient>;

beforeAll(async () => {
  const env = {
    STATEHOUSE_CREDENTIALS: `olga:operator:${SECRET},rita:reader:reader-secret,ci:operator:ci-secret,shop:sender/approval:shop-secret`,
  };
  [browser, service] = await Promise.all([launchChromium(), startService({ env, machines: SHIPMENT_FILE })]);
  api = httpClient(`${service.url}/api`, { authorization: 'Bearer ci-secret' });
  await api.put('/machines/approval', {
    initial: 'draft',
    states: { draft: {}, review: {}, approved: { terminal: true }, rejected: { terminal: true } },
    transitions: [
      { from: 'draft', event: 'submit', to: 'review' },
      { from: 'review', event: 'remind', to: 'review' },
      { from: 'review', event: 'decide', to: ['approved', 'rejected'] },
    ],
  });
});
afterAll(() => Promise.all([browser?.close(), service?.stop()]));

async function logIn(page: Page, name: string, secret: string) {
  await page.getByLabel('Name').fill(name);
  await page.getByLabel('Secret').fill(secret);
  await page.keyboard.press('Enter');
}

async function asOperator(path: string, options = {}) {
  const page = await openPage(browser, `${service.url}/#${path}`, options);
  await logIn(page, 'olga', SECRET);
  return page;
}

test('a reader logs in to the page that was linked, sees no action, and logs out of every tab', async () => {
  await api.post(SHIPMENTS, { id: 'seen' });
  const page = await openPage(browser, `${service.url}/#${SHIPMENTS}/seen`);
  await logIn(page, 'rita', 'wrong');
  await expectTexts(page.getByRole('alert'), ['The credentials are wrong.']);
  await logIn(page, 'rita', 'reader-secret');
  await expectState(page, 'packed');
  expect(await page.locator('main button').allTextContents()).toEqual(['−', 'Fit', '+']);

  const other = await page.context().newPage();
  await other.goto(`${service.url}/#/machines/shipment?q=seen`);
  await expectTexts(other.locator('td a'), ['seen']);
  expect(await other.locator('.title button').count()).toBe(0);
  await button(other, 'Log out').click();
  await button(page, 'Log in').waitFor();
  await page.reload();
  await button(page, 'Log in').waitFor();
});

test('Back, in a tab that showed another page at the logout, does not log in again', async () => {
  const page = await asOperator('/');
  await button(page, 'Log out').waitFor();
  const other = await page.context().newPage();
  await other.goto(service.url);
  await button(other, 'Log out').waitFor();
  await other.goto(`${service.url}/health`);
  await button(page, 'Log out').click();
  await other.goBack();
  await button(other, 'Log in').waitFor();
  await page.reload();
  await button(page, 'Log in').waitFor();
});

test("a limited sender logs in with a token, and gets only its own machine's events", async () => {
  await api.post('/machines/approval/instances', { id: 'sent' });
  const page = await openPage(browser, `${service.url}/#/machines/approval/instances/sent`);
  await logIn(page, '', 'shop-secret');
  await expectTexts(page.locator('.controls button'), ['submit', 'Send with data…']);
  await expectTexts(page.locator('nav a'), ['Overview', expect.stringMatching(/^approval/)]);
  await api.delete('/machines/approval/instances/sent');
});

test('an instance is created, takes a pick and data, and is deleted', async () => {
  const page = await asOperator('/machines/approval');
  await button(page, 'New instance…').click();
  await field(page, 'Id').fill('claim-1');
  await field(page, 'Data').fill('{"amount": 12');
  await submit(page, 'Create');
  await expectTexts(page.getByRole('dialog').getByRole('alert'), [
    expect.stringContaining('Data is not valid JSON'),
  ]);
  await field(page, 'Data').fill('{"amount": 12}');
  await submit(page, 'Create');
  await button(page, 'submit').click();
  await button(page, 'decide…').click();
  await field(page, 'To').selectOption('rejected');
  await field(page, 'Data').fill('{"why": "no receipt"}');
  await submit(page, 'Send');
  await expectState(page, 'rejected');
  expect((await api.get('/machines/approval/instances/claim-1')).body.data).toEqual({
    amount: 12,
    why: 'no receipt',
  });
  expect(await page.locator('.timeline .by').allTextContents()).toEqual(['by olga', 'by olga', 'by olga']);

  await button(page, 'Delete…').click();
  await submit(page, 'Delete');
  await expectTexts(page.locator('h1'), ['approval']);
  await page.goBack();
  await expectTexts(page.locator('main').getByRole('alert'), [
    (await api.get('/machines/approval/instances/claim-1')).body.detail,
  ]);
});

test("an event's schema becomes a form, and a hook's error shows in the timeline", async () => {
  await api.post(SHIPMENTS, { id: 'typed' });
  const page = await asOperator(`${SHIPMENTS}/typed`);
  await button(page, 'book').click();
  await expectTexts(page.locator('.timeline .error'), [expect.stringContaining('No van is free')]);
  await button(page, 'Send with data…').click();
  await field(page, 'Event').selectOption('rename');
  await field(page, 'name').fill('Piano');
  await submit(page, 'Send');
  await expectTexts(page.locator('h1'), ['Piano']);

  await button(page, 'ship').click();
  await button(page, 'deliver…').click();
  await field(page, 'signedBy').fill('x');
  await field(page, 'parcels').fill('0');
  expect(await field(page, 'pin').getAttribute('type')).toBe('password');
  await submit(page, 'Send');
  const refused = await api.post(`${SHIPMENTS}/typed/events`, {
    event: 'deliver',
    data: { signedBy: 'x', parcels: 0 },
  });
  await expectTexts(page.getByRole('dialog').getByRole('alert'), [refused.body.detail]);
  await field(page, 'signedBy').fill('Ann');
  await submit(page, 'Send');
  await expectState(page, 'delivered');
  expect((await api.get(`${SHIPMENTS}/typed`)).body.data).toEqual({
    name: 'Piano',
    signedBy: 'Ann',
    parcels: 0,
  });
});

test('names with HTML, quotes, backslashes and Chinese show as text on every page', async () => {
  // JSON may not carry this key, so only a machine in code can have it as a state.
  const names = AWKWARD_NAMES.filter((name) => name !== '__proto__');
  const description = names.join(' ');
  await api.put('/machines/awkward', { description, ...awkwardMachine(names) });
  await api.post('/machines/awkward/instances', { id: 'one', data: { note: description } });
  await api.post(SHIPMENTS, { id: 'odd', data: { name: description } });
  const page = await asOperator('/machines/awkward/instances/one');
  const expectNoMarkup = async () => expect(await page.locator('img, b:text-is("bold")').count()).toBe(0);
  for (const name of names) {
    await expectState(page, name);
    await button(page.getByRole('group', { name: 'Events', exact: true }), name).click();
  }
  await expectTexts(page.locator('.timeline .event'), ['create', ...names].reverse());
  expect(await page.locator('.state .name').allTextContents()).toEqual(names);
  expect(JSON.parse((await page.locator('pre').textContent())!)).toEqual({ note: description });
  await expectNoMarkup();

  await page.getByText('Overview').click();
  await expectTexts(page.locator('article[data-key=awkward] p'), [description]);
  await expectNoMarkup();
  await page.locator('article[data-key=awkward] .pill').click();
  await expectTexts(page.locator('td .pill'), [names[0]]);
  await page.goto(`${service.url}/#/machines/shipment`);
  await page.getByRole('searchbox').fill('等待 "QUOTED"');
  await expectTexts(page.locator('td a'), [description]);
  await expectNoMarkup();

  const picture = await page.context().newPage();
  await picture.setExtraHTTPHeaders({ authorization: 'Bearer ci-secret' });
  await picture.goto(`${service.url}/api/machines/awkward/graph?format=svg`);
  expect(await picture.locator('.state .name').allTextContents()).toEqual(names);
  expect(await picture.locator('parsererror, img, b').count()).toBe(0);
});

test('the keyboard alone filters by the diagram, searches, opens an instance and sends events', async () => {
  for (const id of ['key-1', 'key-2'])
    await api.post('/machines/approval/instances', { id, state: 'review' });
  const page = await asOperator('/machines/approval');
  const focused = page.locator(':focus');
  async function tabTo(name: string) {
    for (let presses = 0; presses < 40; presses++) {
      await page.keyboard.press('Tab');
      if (
        (
          await focused.evaluateAll((all) => all.map((each) => each.ariaLabel ?? each.textContent))
        )[0]?.startsWith(name)
      )
        return;
    }
    throw new Error(`Tab does not reach ${name}`);
  }
  await page.locator('.state').first().waitFor();
  await tabTo('draft: ');
  await page.keyboard.press('ArrowDown');
  await expectTexts(page.locator('.caption span'), ['↻ remind', 'decide → approved', 'decide → rejected']);
  await page.keyboard.press('Enter');
  expect(page.url()).toContain('state=review');
  await page.keyboard.press('/');
  await page.keyboard.type('key-2');
  await expectTexts(page.locator('td a'), ['key-2']);
  await tabTo('key-2');

  await api.post('/machines/approval/instances', { id: 'key-22', state: 'review' });
  await expectTexts(page.locator('td a'), ['key-22', 'key-2']);
  expect(await focused.textContent()).toBe('key-2');
  await page.keyboard.press('Enter');
  await expectState(page, 'review');
  await tabTo('decide');
  await page.keyboard.press('Enter');
  await page.keyboard.type('a');
  await tabTo('Send');
  await page.keyboard.press('Enter');
  await expectState(page, 'approved');
});

test('the page follows a dark system, can be switched, and fits a phone', async () => {
  await api.post(SHIPMENTS, { id: 'a'.repeat(128), data: { city: 'b'.repeat(200) } });
  const page = await asOperator('/machines/shipment', {
    colorScheme: 'dark',
    viewport: { width: 360, height: 700 },
  });
  const red = (property: string) =>
    page.evaluate(`Number(getComputedStyle(document.body).${property}.match(/\\d+/)[0])`) as Promise<number>;
  await page.locator('td a').first().waitFor();
  expect(await red('backgroundColor')).toBeLessThan(40);
  expect(await red('color')).toBeGreaterThan(200);
  await button(page, 'Switch between light and dark').click();
  await page.reload();
  await page.locator('.state').first().waitFor();
  expect(await red('backgroundColor')).toBeGreaterThan(200);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await page.getByTitle('a'.repeat(128)).click();
  await expectState(page, 'packed');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
});

test('a long history shows its end first, and the rest on request', async () => {
  await api.post('/machines/approval/instances', { id: 'long', state: 'review' });
  await Promise.all(
    Array.from({ length: 60 }, () =>
      api.post('/machines/approval/instances/long/events', { event: 'remind' }),
    ),
  );
  const page = await asOperator('/machines/approval/instances/long');
  await button(page, 'Show earlier (11 left)').click();
  await expectTexts(page.locator('.timeline .event'), [...Array(60).fill('remind'), 'create']);
});

test("a countdown follows the service's clock, and an outage is announced and then got over", async () => {
  await api.post(SHIPMENTS, { id: 'timed', state: 'in transit' });
  const page = await openPage(browser, `${service.url}/#${SHIPMENTS}/timed`);
  await page.clock.setSystemTime(Date.now() + 5 * 3_600_000);
  await logIn(page, 'olga', SECRET);
  await expectTexts(fact(page, 'Times out in'), [expect.stringMatching(/^(5\dm|1h 0m)/)]);

  await service.kill();
  await expectTexts(page.locator('.banner'), [expect.stringContaining('The service did not answer.')]);
  await service.restart();
  await api.post(`${SHIPMENTS}/timed/events`, { event: 'deliver', data: { signedBy: 'Ann', parcels: 1 } });
  await expectState(page, 'delivered');
  await eventually(async () => expect(await page.locator('.banner').isHidden()).toBe(true));
});

test('regions, timers and deferred events are shown, and a list is filtered by any active state', async () => {
  await api.put('/machines/release', {
    initial: 'checking',
    states: {
      checking: {
        parallel: true,
        timers: { remind: { every: '1d', event: 'nudge' } },
        states: {
          tests: { initial: 'running', states: { running: { defer: 'ship' }, green: {} } },
          review: { initial: 'open', states: { open: {}, agreed: {} } },
        },
      },
      shipped: { terminal: true },
    },
    events: { nudge: { internal: true } },
    transitions: [
      { from: '*', event: 'nudge' },
      { from: 'running', event: 'pass', to: 'green' },
      { from: 'open', event: 'agree', to: 'agreed' },
      { from: 'checking', event: 'ship', to: 'shipped' },
    ],
  });
  for (const id of ['v1', 'v2']) await api.post('/machines/release/instances', { id });
  const page = await asOperator('/machines/release/instances/v1');
  await button(page, 'agree').click();
  await expectTexts(page.locator('.title .pill'), ['running', 'agreed']);
  await expectTexts(page.locator('.state.current .name'), [
    'checking',
    'tests',
    'review',
    'running',
    'agreed',
  ]);
  await expectTexts(page.locator('.timeline li:first-child .pill'), ['agreed']);
  await fact(page, 'Timer remind in').waitFor();
  await button(page, 'ship').click();
  await expectTexts(fact(page, 'Deferred'), ['ship']);

  await page.goto(`${service.url}/#/machines/release`);
  await button(page, 'All 2').waitFor();
  await button(page, 'agreed 1').click();
  await expectTexts(page.locator('td a'), ['v1']);
});
