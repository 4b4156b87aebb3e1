import { expect } from 'vitest';
import { eventually, type httpClient } from '../service.js';
import { serviceForTest } from './service.js';

type Http = ReturnType<typeof httpClient>;

const SENDERS = 12;
const INSTANCES = 4;
/** A sender's events cycle through these names, so that a lost or doubled one breaks the pattern. */
const NAMES_PER_SENDER = 7;

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const eventName = (sender: number, number: number) => `s${sender}-${number % NAMES_PER_SENDER}`;
const pathOf = (sender: number) => `/api/machines/ledger/instances/i${sender % INSTANCES}`;

/** Senders who share a few instances, and keep count of what the service has acknowledged. */
export async function startLedger(http: Http) {
  const event = upTo(SENDERS).flatMap((sender) => upTo(NAMES_PER_SENDER).map((n) => eventName(sender, n)));
  const machine = {
    initial: 'open',
    states: { open: {} },
    transitions: [{ from: 'open', event, to: 'open' }],
  };
  expect((await http.put('/api/machines/ledger', machine)).status).toBe(201);
  for (const index of upTo(INSTANCES)) {
    expect((await http.post('/api/machines/ledger/instances', { id: `i${index}` })).status).toBe(201);
  }
  const acknowledged = upTo(SENDERS).map(() => 0);

  /** An event that was not acknowledged is sent again next time, under the same key. */
  async function sendNext(sender: number) {
    const number = acknowledged[sender]!;
    const answer = await http
      .post(
        `${pathOf(sender)}/events`,
        { event: eventName(sender, number) },
        { 'idempotency-key': `${sender}-${number}` },
      )
      .catch(() => undefined);
    if (answer?.status === 200) acknowledged[sender]!++;
    return answer;
  }

  return {
    acknowledged: () => [...acknowledged],
    total: () => acknowledged.reduce((sum, count) => sum + count),
    sendOneEach: () => Promise.all(upTo(SENDERS).map(sendNext)),
    /** Each sender goes on until it is not acknowledged, or `stop` says so. Gives their last answers. */
    load: (stop = () => false) =>
      Promise.all(
        upTo(SENDERS).map(async (sender) => {
          for (;;) {
            const answer = await sendNext(sender);
            if (answer?.status !== 200 || stop()) return answer;
          }
        }),
      ),
  };
}

/** How many events of each sender the history holds, having checked that they are in order with no gap or repeat. */
export async function recordedCounts(http: Http): Promise<number[]> {
  const histories = await Promise.all(upTo(INSTANCES).map((index) => wholeHistory(http, pathOf(index))));
  return upTo(SENDERS).map((sender) => {
    const events = histories[sender % INSTANCES]!.filter((event) => event.startsWith(`s${sender}-`));
    expect(events).toEqual(upTo(events.length).map((number) => eventName(sender, number)));
    return events.length;
  });
}

async function wholeHistory(http: Http, path: string): Promise<string[]> {
  const rows = [];
  for (let query = ''; ; ) {
    const { body } = await http.get(`${path}/history?limit=1000${query}`);
    rows.push(...body.items);
    if (!body.cursor) break;
    query = `&cursor=${encodeURIComponent(body.cursor)}`;
  }
  expect(rows.map(({ version }) => version)).toEqual(upTo(rows.length).map((index) => index + 1));
  return rows.map(({ event }) => event);
}

export const allAcknowledged = (ledger) =>
  eventually(async () => {
    for (const answer of await ledger.sendOneEach()) expect(answer?.status).toBe(200);
  });

/** Kills a busy service again and again, and checks the history. Gives the number of events. */
export async function killUnderLoad(rounds: number): Promise<number> {
  const service = await serviceForTest();
  const ledger = await startLedger(service);
  for (let round = 0; round < rounds; round++) {
    const enough = ledger.total() + 20 + ((round * 37) % 100);
    const load = ledger.load();
    await eventually(() => expect(ledger.total()).toBeGreaterThan(enough));
    await service.kill();
    for (const answer of await load) expect(answer?.status ?? 202).toBe(202);
    await service.restart();
  }
  await allAcknowledged(ledger);
  expect(await recordedCounts(service)).toEqual(ledger.acknowledged());
  return ledger.total();
}
