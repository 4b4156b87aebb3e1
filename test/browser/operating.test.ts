import pLimit from 'p-limit';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  button,
  expectState,
  expectTexts,
  field,
  keepPicture,
  launchChromium,
  openPage,
  submit,
} from '../support/dashboard/browser.js';
import { useService } from '../support/machines/bench.js';
import { all, idsUpTo, ticket } from '../support/machines/samples.js';
import { eventually } from '../support/service.js';

const bench = useService({ env: { STATEHOUSE_LOG_LEVEL: 'error' } });
let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

const open = (path: string) => openPage(browser, `${bench.service.url}/#/machines/${path}`);
const alert = (page: Page) => page.getByRole('dialog').getByRole('alert');
const said = (text: string | RegExp) => [expect.stringMatching(text)];
/** The page then goes on showing what it has. */
const freeze = (page: Page) => page.route('**/dashboard/api/**', () => {});

const steps = {
  initial: 'first',
  states: { first: {}, second: {}, third: {}, cancelled: {} },
  transitions: [
    { from: 'first', event: 'approve', to: 'second' },
    { from: 'second', event: 'cancel', to: 'cancelled' },
    { from: 'second', event: 'approve', to: 'third' },
  ],
};

test('300 of 2,000 fail on a dead endpoint: the operator finds them, reads why, and retries them all', async () => {
  let isUp = false;
  const carrier = bench.endpoints.add(({ body }) =>
    isUp || !body.abroad ? {} : { status: 503, body: 'Customs is closed' },
  );
  await bench.client.define('parcel', {
    initial: 'booking',
    states: { booking: { hook: 'book' }, booked: { terminal: true } },
    transitions: [{ from: 'booking', event: 'ok', to: 'booked' }],
    hooks: {
      book: {
        url: carrier.url,
        method: 'POST',
        body: { abroad: 'data.abroad' },
        onSuccess: 'ok',
        retry: { attempts: 2, delay: '10ms' },
      },
    },
  });
  const parcels = bench.client.machine('parcel');
  const limit = pLimit(40);
  await Promise.all(
    idsUpTo(2000).map((id, index) => limit(() => parcels.create({ id, data: { abroad: index % 20 < 3 } }))),
  );
  await eventually(() => expect(carrier.calls).toHaveLength(2300));

  const page = await openPage(browser, bench.service.url);
  const warning = page.getByRole('link', { name: '300 with a problem' });
  await warning.waitFor();
  await keepPicture(page, 'overview');
  await warning.click();
  await expectTexts(page.locator('.pager span'), ['1–25 of 300']);
  await expectTexts(page.locator('[data-state="booking"] .alarm'), ['! 300']);
  await expectTexts(page.locator('.cause').first(), said('answered 503: Customs is closed'));
  await keepPicture(page, 'problems');
  await page.locator('td a').first().click();
  await expectTexts(page.locator('.problem'), said(/Customs is closed.*It waits for you/));
  await page.locator('.timeline summary').click();
  await keepPicture(page, 'problem');
  await page.goBack();

  isUp = true;
  await button(page, 'Retry…').click();
  await button(page, 'Retry 300').waitFor();
  expect(carrier.calls).toHaveLength(2300);
  await keepPicture(page, 'dry-run');
  await submit(page, 'Retry 300');
  await page.getByText('Done for 300 of 300.').waitFor();
  await submit(page, 'Close');
  await expectTexts(page.locator('.chips .pill'), ['All 2,000', 'booked 2,000', 'With a problem 0']);
  expect(carrier.calls).toHaveLength(2600);
});

test('a deletion of ticked instances leaves one that has changed, and the rest', async () => {
  const tickets = await bench.define(ticket);
  await Promise.all(idsUpTo(3).map((id) => tickets.create({ id })));
  const page = await open(tickets.name);
  for (const id of ['t0', 't1']) await page.getByLabel(`Select ${id}`).check();
  await button(page, 'Delete…').click();
  await submit(page, 'Check');
  await button(page, 'Delete 2').waitFor();
  await tickets.send('t1', 'ask');
  await submit(page, 'Delete 2');
  await page.getByText('Done for 1 of 2.').waitFor();
  await submit(page, 'Close');
  await expectTexts(page.locator('td a'), ['t1', 't2']);

  await tickets.send('t2', 'note');
  await expectTexts(page.locator('td a'), ['t2', 't1']);
  await page.getByLabel('In state for longer than').selectOption('1h');
  await page.getByText('Nothing matches.').waitFor();
});

test('an event to many that is stopped, and sent again after a reload, reaches each instance once', async () => {
  const counters = await bench.define({
    initial: 'a',
    data: { n: 0 },
    states: { a: {} },
    transitions: [{ from: 'a', event: 'add', to: 'a', set: { n: 'data.n + 1' } }],
  });
  await Promise.all(idsUpTo(150).map((id) => counters.create({ id })));
  const page = await open(counters.name);
  async function send() {
    await button(page, 'Send…').click();
    await field(page, 'Event').selectOption('add');
    await submit(page, 'Check');
    await submit(page, 'Send 150');
  }
  await page.route('**/events', (route) => submit(page, 'Stop').then(() => route.continue()), { times: 1 });
  await send();
  await page.getByText('Done for 100 of 150.').waitFor();
  await page.reload();
  await send();
  await page.getByText('100 to a by the earlier run').waitFor();
  expect(new Set((await all<any>(counters.list())).map(({ data }) => data.n))).toEqual(new Set([1]));
});

test('hooks are paused and resumed, and an instance is moved with a reason', async () => {
  const tickets = await bench.define(ticket);
  await tickets.create({ id: 'one' });
  const page = await open(tickets.name);
  await button(page, 'Pause hooks…').click();
  await field(page, 'Reason').fill('An upgrade');
  await submit(page, 'Pause');
  await expectTexts(page.locator('.title .notice'), said(/local paused its hooks at .*: An upgrade/));
  await button(page, 'Resume hooks…').click();
  await submit(page, 'Resume');
  await expectTexts(page.locator('.title .notice'), []);

  await page.getByRole('link', { name: 'one' }).click();
  await button(page, 'Move…').click();
  await field(page, 'State').selectOption('closed');
  await field(page, 'Reason').fill('A duplicate');
  await submit(page, 'Move');
  await expectState(page, 'closed');
  await expectTexts(page.locator('.timeline p.note'), ['A duplicate']);
});

test("the second click of a double click does not reach the next state's button", async () => {
  const machine = await bench.define(steps);
  await machine.create({ id: 'one' });
  const page = await open(`${machine.name}/instances/one`);
  await button(page, 'approve').click();
  await button(page, 'cancel').hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await button(page, 'approve').click();
  await expectState(page, 'third');
});

test('two people who approve one step approve one, and the second is told by whom', async () => {
  const machine = await bench.define(steps);
  await machine.create({ id: 'one' });
  const page = await open(`${machine.name}/instances/one`);
  await expectState(page, 'first');
  await freeze(page);
  await machine.send('one', 'approve');
  await button(page, 'approve').click();
  await expectTexts(
    page.locator('main').getByRole('alert'),
    said(/Nothing was done.*approve, by local: first → second/s),
  );
  expect((await machine.get('one')).state).toBe('second');
  await expectTexts(page.locator('.banner'), said('slow to answer'));
});

test('a question left open does not delete another instance with the same id', async () => {
  const machine = await bench.define(steps);
  await machine.create({ id: 'one' });
  const page = await open(`${machine.name}/instances/one`);
  await button(page, 'Delete…').click();
  await machine.delete('one');
  await machine.create({ id: 'one' });
  await submit(page, 'Delete');
  await expectTexts(alert(page), said('another instance has its id'));
  await expectTexts(page.getByRole('dialog').getByRole('button'), ['Close and look']);
  expect((await machine.counts()).total).toBe(1);
});

test('a create cannot be cancelled on its way, and its repeat after a lost answer makes no second one', async () => {
  const machine = await bench.define(steps);
  const page = await open(machine.name);
  let lose = () => {};
  const lost = new Promise<void>((resolve) => {
    lose = resolve;
  });
  await page.route(
    '**/api/machines/*/instances',
    (route) =>
      route
        .fetch()
        .then(() => lost)
        .then(() => route.abort()),
    { times: 1 },
  );
  await button(page, 'New instance…').click();
  await submit(page, 'Create');
  await button(page, 'Cancel').click({ force: true });
  for (const _ of [1, 2, 3]) await page.keyboard.press('Escape');
  lose();
  await expectTexts(alert(page), said('did not answer'));
  await submit(page, 'Create');
  await expectState(page, 'first');
  expect(await all(machine.list())).toHaveLength(1);
});

test('picking another event keeps what was typed, and the notice of an outage goes with it', async () => {
  const tickets = await bench.define(ticket);
  await tickets.create({ id: 'one' });
  const page = await open(`${tickets.name}/instances/one`);
  await button(page, 'Send with data…').click();
  await field(page, 'Data').fill('{"team": "red"}');
  await field(page, 'Event').selectOption('note');
  await submit(page, 'Send');
  await eventually(async () => expect((await tickets.get('one')).data).toEqual({ team: 'red' }));

  await page.route('**/api/**', (route) => route.abort());
  await button(page, 'ask').click();
  await expectTexts(page.locator('main').getByRole('alert'), said('did not answer'));
  await page.unrouteAll();
  await expectTexts(page.locator('.notice.bad:not(:empty)'), []);
});
