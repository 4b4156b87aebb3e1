import { expect, test } from 'vitest';
import { hasPassed } from '../../../src/store/feed-position.js';
import { BadCursorError, type FeedRow } from '../../../src/store/store.js';
import { historyRow, instanceRow, type OpenStores, publicationOf, range, readToEnd } from './samples.js';

const versionsOf = (rows: { version: number }[]) => rows.map(({ version }) => version);

export function feedContract(open: OpenStores) {
  test('history and verdicts that exist are left alone, and the rest of a repeat is stored', async () => {
    const [store, other] = await open();
    const row = instanceRow('m', 'a');
    const rows = (count: number, by: string) => range(count, 1).map((version) => historyRow(version, { by }));
    const verdict = (requestId: string, body: string) => ({ requestId, at: 1, body });
    await store.publish(
      publicationOf(row, { history: rows(2, 'early'), verdicts: [verdict('r1', 'early')] }),
    );
    const verdicts = [verdict('r1', 'late'), verdict('r2', 'late'), verdict('r2', 'later')];
    for (const worker of [store, other]) {
      await worker.publish(
        publicationOf(row, { history: [...rows(3, 'late'), ...rows(3, 'later')], verdicts }),
      );
    }

    const history = await store.listHistory('m', 'a', 'first', { limit: 10 });
    expect(history.map(({ by }) => by)).toEqual(['early', 'early', 'late']);
    expect(await readToEnd(store, undefined, 10)).toEqual(
      history.map((each) => ({ ...each, machine: 'm', id: 'a' })),
    );
    expect((await store.getVerdict('m', 'a', 'r1'))?.body).toBe('early');
    expect((await store.getVerdict('m', 'a', 'r2'))?.body).toBe('late');
  });

  test('history is paged by version, past a thousand rows, and kept apart by incarnation', async () => {
    const [store] = await open();
    const history = [
      ...range(1010, 1).map((version) => historyRow(version)),
      historyRow(1, { incarnation: 'second' }),
    ];
    await store.publish(publicationOf(instanceRow('m', 'a'), { history }));
    const list = async (incarnation: string, query: { afterVersion?: number; limit: number }) =>
      versionsOf(await store.listHistory('m', 'a', incarnation, query));
    expect(await list('first', { afterVersion: 8, limit: 3 })).toEqual([9, 10, 11]);
    expect(await list('first', { limit: 2000 })).toEqual(range(1010, 1));
    expect(await list('first', { afterVersion: 1010, limit: 3 })).toEqual([]);
    expect(await list('second', { limit: 3 })).toEqual([1]);
  });

  test('a reader that follows the feed while two workers write sees each row once, in order', async () => {
    const stores = await open();
    const ids = range(20).map((index) => `n${index}`);
    let writing = true;
    const writers = ids.map(async (id, index) => {
      for (const version of range(6, 1)) {
        const row = instanceRow('m', id, { revision: version, state: `s${version}` });
        // Clocks run backwards here, and each flush repeats the row before it.
        const history = range(version, 1)
          .slice(-2)
          .map((each) => historyRow(each, { at: 9000 - each }));
        await stores[(index + version) % 2]!.publish(publicationOf(row, { history }));
      }
    });
    const written = Promise.all(writers).finally(() => (writing = false));

    const seen: FeedRow[] = [];
    let cursor: string | undefined;
    while (writing) {
      const page = await stores[0].readFeed({ cursor, limit: 7 });
      seen.push(...page.items);
      cursor = page.cursor;
      await new Promise(setImmediate);
    }
    await written;
    seen.push(...(await readToEnd(stores[1], cursor, 7)));
    for (const id of ids) expect(versionsOf(seen.filter((row) => row.id === id))).toEqual(range(6, 1));
    expect(await stores[1].countByState('m')).toEqual(new Map([['s6', 20]]));
  });

  test('feedEnd skips what is stored, and nothing that comes later', async () => {
    const [store, other] = await open();
    const publish = (version: number) =>
      Promise.all(
        range(8).map((id) =>
          store.publish(publicationOf(instanceRow('m', `${id}`), { history: [historyRow(version)] })),
        ),
      );
    await publish(1);
    const end = await other.feedEnd();
    expect(await other.readFeed({ cursor: end, limit: 5 })).toEqual({
      items: [],
      positions: [],
      cursor: end,
    });
    await publish(2);
    expect(versionsOf(await readToEnd(other, end, 3))).toEqual(Array(8).fill(2));
  });

  test('a cursor has passed exactly the positions of the rows before it', async () => {
    const [store] = await open();
    for (const id of range(9))
      await store.publish(publicationOf(instanceRow('m', `${id}`), { history: [historyRow(1)] }));
    const first = await store.readFeed({ limit: 4 });
    const rest = await store.readFeed({ cursor: first.cursor, limit: 9 });
    expect(
      [...first.positions, ...rest.positions].map((position) => hasPassed(first.cursor, position)),
    ).toEqual(range(9).map((index) => index < 4));
  });

  test('every verdict is listed once, with its address', async () => {
    const [store] = await open();
    const verdicts = range(5).map((at) => ({ requestId: `r${at}`, at, body: { at } }));
    for (const id of ['a', 'b\0', 'c'])
      await store.publish(publicationOf(instanceRow('m', id), { verdicts }));
    const listed = [];
    let cursor: string | undefined;
    do {
      const page = await store.listVerdicts({ cursor, limit: 2 });
      listed.push(...page.items);
      cursor = page.cursor;
    } while (cursor);
    const expected = ['a', 'b\0', 'c'].flatMap((id) =>
      verdicts.map((verdict) => ({ ...verdict, machine: 'm', id })),
    );
    expect(listed).toHaveLength(15);
    expect(listed).toEqual(expect.arrayContaining(expected));
  });

  test('a cursor that is made up, or comes from another store, is refused', async () => {
    const [[store], [foreign]] = await Promise.all([open(), open()]);
    const own = await store.feedEnd();
    for (const cursor of ['', 'nonsense', `${own}'`, `${own}-1`, own.slice(1), await foreign.feedEnd()]) {
      await expect(store.readFeed({ cursor, limit: 5 }), cursor).rejects.toThrow(BadCursorError);
    }
  });

  test('expiry removes old verdicts, and old history only if asked', async () => {
    const [store, other] = await open();
    const row = instanceRow('m', 'a');
    const history = range(70, 1).map((version) => historyRow(version, { at: version }));
    const verdicts = range(70, 1).map((at) => ({ requestId: `r${at}`, at, body: null }));
    await store.publish(publicationOf(row, { history, verdicts }));
    const { cursor } = await store.readFeed({ limit: 2 });

    await store.expire({ verdicts: 61 });
    const kept = await Promise.all(verdicts.map(({ requestId }) => store.getVerdict('m', 'a', requestId)));
    expect(kept.filter(Boolean)).toEqual(verdicts.slice(60));
    expect(await store.listHistory('m', 'a', 'first', { limit: 100 })).toEqual(history);

    await Promise.all([store, other].map((worker) => worker.expire({ verdicts: 0, history: 66 })));
    expect(await store.listHistory('m', 'a', 'first', { limit: 100 })).toEqual(history.slice(65));
    expect(versionsOf(await readToEnd(store, undefined, 100))).toEqual(range(5, 66));
    expect(versionsOf(await readToEnd(store, cursor, 100))).toEqual(range(5, 66));
    expect(await store.getInstance('m', 'a')).toEqual(row);
  });

  test('a cursor still finds new rows after everything before them has expired', async () => {
    const [store] = await open();
    const publish = (version: number) =>
      store.publish(publicationOf(instanceRow('m', 'a'), { history: [historyRow(version, { at: 1 })] }));
    await publish(1);
    const end = await store.feedEnd();
    await store.expire({ verdicts: 2, history: 2 });
    await publish(2);
    expect(versionsOf(await readToEnd(store, end, 5))).toEqual([2]);
  });

  test('the mark of a deleted instance blocks older rows until it expires, and spares a new life', async () => {
    const [store, other] = await open();
    const at = (id: string, revision: number) => publicationOf(instanceRow('m', id, { revision }));
    for (const id of ['gone', 'reborn']) await store.publish({ ...at(id, 5), row: null });
    await store.publish(at('reborn', 6));

    await other.expire({ verdicts: Date.now() - 3_600_000 });
    await store.publish(at('gone', 1));
    expect(await store.getInstance('m', 'gone')).toBeUndefined();

    await other.expire({ verdicts: Date.now() + 3_600_000 });
    await store.publish(at('gone', 1));
    expect((await store.getInstance('m', 'gone'))?.revision).toBe(1);
    expect((await store.getInstance('m', 'reborn'))?.revision).toBe(6);
    expect(await store.countByState('m')).toEqual(new Map([['idle', 2]]));
  });
}
