import fc from 'fast-check';
import { expect, test } from 'vitest';
import { countedLabel } from '../../../src/store/counted-labels.js';
import type { InstanceQuery, InstanceRow } from '../../../src/store/store.js';
import {
  AWKWARD_TEXTS,
  anyText,
  byBytes,
  historyRow,
  instanceRow,
  listAll,
  noise,
  type OpenStores,
  publicationOf,
  range,
} from './samples.js';

export function indexContract(open: OpenStores) {
  test('an empty store answers every read with nothing', async () => {
    const [store] = await open();
    await store.ping();
    expect(await store.getInstance('m', 'a')).toBeUndefined();
    expect(await store.getVerdict('m', 'a', 'r')).toBeUndefined();
    expect(await store.listInstances('m', { limit: 5 })).toEqual({ items: [], more: false });
    expect(await store.countByState('m')).toEqual(new Map());
    expect(await store.listHistory('m', 'a', 'first', { limit: 5 })).toEqual([]);
    expect((await store.readFeed({ limit: 5 })).items).toEqual([]);
    expect(await store.listCollections()).toEqual([]);
  });

  test("an id's last revision is known after its deletion too", async () => {
    const [store] = await open();
    expect(await store.lastRevision('m', 'a')).toBeUndefined();
    await store.publish(publicationOf(instanceRow('m', 'a', { revision: 5 })));
    expect(await store.lastRevision('m', 'a')).toBe(5);
    await store.publish(publicationOf(instanceRow('m', 'a', { revision: 6 }), { row: null }));
    expect(await store.lastRevision('m', 'a')).toBe(6);
  });

  test('a page ends at its size in bytes, and says that more follows', async () => {
    const [store] = await open();
    const body = 'x'.repeat(500_000);
    for (const n of range(12)) {
      await store.publish(publicationOf(instanceRow('m', `i${n}`, { body })));
      await store.insertRecord('c', `k${n}`, body);
    }
    for (const { items, more } of [
      await store.listInstances('m', { limit: 1000 }),
      await store.listRecords('c', { limit: 1000 }),
    ])
      expect([items.length, more]).toEqual([9, true]);
  });

  test('any text serves as machine, id, state, label, incarnation and request id', async () => {
    const [store, other] = await open();
    const check = async (text: string) => {
      const labels = Object.fromEntries([[text, text]]);
      const row = instanceRow(text, text, { state: text, incarnation: text, labels, body: [text] });
      const history = [historyRow(1, { incarnation: text, event: text, to: text, error: text })];
      const verdict = { requestId: text, at: 1, body: text };
      await store.publish(publicationOf(row, { history, verdicts: [verdict] }));

      expect(await other.getInstance(text, text)).toEqual(row);
      expect((await other.listInstances(text, { states: [text], labels, limit: 5 })).items).toEqual([row]);
      expect(await other.countByState(text)).toEqual(new Map([[text, 1]]));
      expect(await other.listHistory(text, text, text, { limit: 5 })).toEqual(history);
      expect(await other.getVerdict(text, text, text)).toEqual(verdict);
    };
    await Promise.all(AWKWARD_TEXTS.map(check));
  });

  test('a publication without a row leaves the row alone', async () => {
    const [store] = await open();
    const row = instanceRow('m', 'a');
    const verdict = { requestId: 'r', at: 1, body: { refused: true } };
    await store.publish(publicationOf(row));
    await store.publish(publicationOf(row, { revision: 2, row: undefined, verdicts: [verdict] }));
    expect(await store.getInstance('m', 'a')).toEqual(row);
    expect(await store.getVerdict('m', 'a', 'r')).toEqual(verdict);
  });

  test('the highest revision wins, whatever the order, the repeats and the worker', async () => {
    const stores = await open();
    let machines = 0;
    const life = fc.array(fc.option(fc.tuple(fc.constantFrom('a', 'b'), fc.nat(2)), { freq: 3 }), {
      minLength: 1,
      maxLength: 5,
    });
    const deliveries = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1)), { minLength: 1, maxLength: 8 });
    const property = fc.asyncProperty(life, deliveries, fc.boolean(), async (steps, order, atOnce) => {
      const machine = `m${++machines}`;
      const publications = steps.map((step, index) => {
        const row = instanceRow(machine, 'a', {
          revision: index + 1,
          state: step?.[0],
          createdAt: step?.[1],
        });
        return publicationOf(row, step ? {} : { row: null });
      });
      const sent = order.map(([pick, worker]) => ({
        worker,
        publication: publications[pick % steps.length]!,
      }));
      const sends = sent.map(
        ({ worker, publication }) =>
          () =>
            stores[worker].publish(publication),
      );
      if (atOnce) await Promise.all(sends.map((send) => send()));
      else for (const send of sends) await send();

      const { row } = publications[Math.max(...sent.map(({ publication }) => publication.revision)) - 1]!;
      expect(await stores[0].getInstance(machine, 'a')).toEqual(row ?? undefined);
      expect((await stores[1].listInstances(machine, { limit: 5 })).items).toEqual(row ? [row] : []);
      expect(await stores[0].countByState(machine)).toEqual(new Map(row ? [[row.state, 1]] : []));
    });
    await fc.assert(property, { seed: 31, numRuns: 25 });
  });

  test('a list equals the filtered and sorted rows, page by page', async () => {
    const [store] = await open();
    const states = range(10).map((index) => `state ${index}`);
    const labels = fc.dictionary(fc.constantFrom('p', 'q', 'r', 's'), fc.constantFrom('', "1'"));
    const time = fc.constantFrom(0, 999, 1000, 1_800_000_000_000);
    const fields = fc.record({ createdAt: time, enteredAt: time, state: fc.constantFrom(...states), labels });
    const rows = fc
      .sample(fields, { seed: 32, numRuns: AWKWARD_TEXTS.length })
      .map((changes, index) => instanceRow('m', AWKWARD_TEXTS[index]!, JSON.parse(JSON.stringify(changes))));
    for (const row of rows) if (row.id.startsWith('xx')) row.createdAt = 1000;
    await Promise.all([...rows, instanceRow('m2', 'a')].map((row) => store.publish(publicationOf(row))));

    const queries = fc.record(
      {
        states: fc.subarray(states),
        labels,
        enteredBefore: time,
        after: fc.record({ createdAt: time, id: anyText }),
        limit: fc.integer({ min: 3, max: 60 }),
      },
      { requiredKeys: ['limit'] },
    );
    const property = fc.asyncProperty(queries, async (query) => {
      expect(await listAll(store, 'm', query)).toEqual(select(rows, query));
    });
    await fc.assert(property, { seed: 33, numRuns: 60, examples: [[{ limit: 1 }]] });
  });

  test('an instance is listed and counted in every state that it is in', async () => {
    const [store] = await open();
    const within = (...states: string[]) => ({
      team: 'red',
      ...Object.fromEntries(states.map((state) => [countedLabel('also', state), ''])),
    });
    const rows = [
      instanceRow('m', 'a', { createdAt: 1, state: 'working', labels: within('packing', 'billing') }),
      instanceRow('m', 'b', { createdAt: 2, state: 'packing', labels: {} }),
      instanceRow('m', 'c', { createdAt: 3, state: 'billing', labels: within('working') }),
      instanceRow('m', 'd', { createdAt: 4, state: 'over', labels: within() }),
    ];
    for (const row of rows) await store.publish(publicationOf(row));
    const ids = async (query: object) =>
      (await store.listInstances('m', { limit: 9, ...query })).items.map(({ id }) => id).join('');
    expect(await ids({ states: ['working'] })).toBe('ac');
    expect(await ids({ states: ['packing', 'billing', 'over'] })).toBe('abcd');
    expect(await ids({ states: ['packing', 'billing'], labels: { team: 'red' } })).toBe('ac');
    expect(await ids({ states: ['packing', 'billing'], after: rows[0], limit: 1 })).toBe('b');

    await store.publish(
      publicationOf({ ...rows[0]!, revision: rows[0]!.revision + 1, labels: within('packed', 'billing') }),
    );
    await store.publish({ ...publicationOf({ ...rows[2]!, revision: rows[2]!.revision + 1 }), row: null });
    expect(await ids({ states: ['packing'] })).toBe('b');
    expect(Object.fromEntries(await store.countLabelled('m', 'also'))).toEqual({ packed: 1, billing: 1 });
    expect(Object.fromEntries(await store.countByState('m'))).toEqual({ working: 1, packing: 1, over: 1 });
  });

  test('lists follow the labels and states as they change, however many there are', async () => {
    const stores = await open();
    const version = fc.record({
      state: fc.constantFrom('a', 'b', 'c'),
      enteredAt: fc.nat(2),
      labels: fc
        .tuple(fc.constantFrom(0, 1, 39, 40, 60), fc.constantFrom('x', 'y'))
        .map(([count, value]) => Object.fromEntries(range(count).map((n) => [`l${n}`, value]))),
    });
    const queries = [
      { states: ['a'], enteredBefore: 2 },
      { states: ['b', 'c'], labels: { l0: 'x' } },
      { labels: { l0: 'y', l38: 'y' } },
    ];
    for (const round of range(4)) {
      const rows = fc
        .sample(version, { seed: 34 + round, numRuns: 12 })
        .map((changes, index) => instanceRow('m', `i${index}`, { ...changes, revision: round + 1 }));
      await Promise.all(rows.map((row) => stores[round % 2]!.publish(publicationOf(row))));
      for (const query of queries.map((each) => ({ ...each, limit: 3 })))
        expect(await listAll(stores[0], 'm', query)).toEqual(select(rows, query));
    }
  });

  test('a row with 300 labels is found by any of them', async () => {
    const [store] = await open();
    const row = instanceRow('m', 'a', {
      labels: Object.fromEntries(range(300).map((n) => [`l${n}`, `${n}`])),
    });
    await store.publish(publicationOf(row));
    expect((await store.listInstances('m', { labels: { l299: '299' }, limit: 5 })).items).toEqual([row]);
    expect((await store.listInstances('m', { labels: { l299: '1' }, limit: 5 })).items).toEqual([]);
  });

  test('a row and several verdicts of 900 KB each come back whole', async () => {
    const [store] = await open();
    const bodies = [
      noise(899_990),
      noise(899_991),
      '😀'.repeat(224_990),
      '"'.repeat(449_990),
      '語'.repeat(31_000),
    ];
    const row = instanceRow('m', 'a', { body: bodies[0] });
    const verdicts = bodies.map((body, index) => ({ requestId: `r${index}`, at: 1, body }));
    await store.publish(publicationOf(row, { verdicts }));
    expect(await store.getInstance('m', 'a')).toEqual(row);
    expect((await store.listInstances('m', { limit: 1 })).items).toEqual([row]);
    for (const verdict of verdicts)
      expect(await store.getVerdict('m', 'a', verdict.requestId)).toEqual(verdict);

    const small = instanceRow('m', 'a', { revision: 2 });
    await store.publish(publicationOf(small));
    expect(await store.getInstance('m', 'a')).toEqual(small);
  });

  test('whoever finds a verdict finds the row and all the history published with it', async () => {
    const [store, other] = await open();
    const history = range(160, 1).map((version) => historyRow(version));
    const verdicts = range(120).map((index) => ({ requestId: `r${index}`, at: 1, body: index }));
    const publishing = store.publish(publicationOf(instanceRow('m', 'a'), { history, verdicts }));
    while (!(await other.getVerdict('m', 'a', 'r0')))
      await Promise.race([publishing, new Promise(setImmediate)]);
    expect(await other.getInstance('m', 'a')).toBeDefined();
    expect(await other.listHistory('m', 'a', 'first', { limit: 1000 })).toEqual(history);
    await publishing;
    expect(await other.getVerdict('m', 'a', 'r119')).toEqual(verdicts[119]);
  });
}

function select(rows: InstanceRow[], { states, labels = {}, enteredBefore, after }: InstanceQuery) {
  type Position = { createdAt: number; id: string };
  const order = (left: Position, right: Position) =>
    left.createdAt - right.createdAt || byBytes(left.id, right.id);
  return rows
    .filter((row) => states?.includes(row.state) ?? true)
    .filter((row) => row.enteredAt < (enteredBefore ?? Infinity))
    .filter((row) => Object.keys(labels).every((name) => row.labels[name] === labels[name]))
    .filter((row) => !after || order(after, row) < 0)
    .sort(order);
}
