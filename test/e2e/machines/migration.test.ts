import pLimit from 'p-limit';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../../src/client/index.js';
import { all, idsUpTo, renamedTicket, ticket } from '../../support/machines/samples.js';
import { atFullSize, eventually, onMicrosoftEngine, startService } from '../../support/service.js';

// Azurite slows down as its tables grow: with 1,000 this test alone takes over three minutes there.
const INSTANCES = Number(process.env.MIGRATION_INSTANCES ?? (atFullSize && !onMicrosoftEngine ? 1000 : 150));

test(`${INSTANCES} live instances migrate while events arrive, and nothing is lost`, async () => {
  const service = await startService({ env: { STATEHOUSE_LOG_LEVEL: 'warn', RIG_LEASE_SECONDS: '240' } });
  onTestFinished(() => service.stop());
  const client = createClient({ url: service.url, retries: 20 });
  const tickets = client.machine('ticket');
  const ids = idsUpTo(INSTANCES);
  const limit = pLimit(50);
  await client.define('ticket', ticket);
  const created = await Promise.all(ids.map((id) => limit(() => tickets.create({ id, state: 'waiting' }))));
  await client.define('ticket', renamedTicket);
  await expect(tickets.migrate()).rejects.toMatchObject({
    code: 'would-strand',
    problem: { strandedCount: INSTANCES },
  });

  // The senders go round the fleet from the newest, so they meet the migration, which starts at the oldest.
  const notes = new Map(ids.map((id) => [id, {} as Record<string, true>]));
  const metVersions = new Set<number>();
  let isMigrating = true;
  let turn = 0;
  const sendNotes = async () => {
    while (isMigrating) {
      const number = turn++;
      const id = ids[number % 2 ? number % INSTANCES : INSTANCES - 1 - (number % INSTANCES)];
      const note = { [`note${number}`]: true as const };
      metVersions.add((await tickets.send(id, 'note', { data: note })).machineVersion);
      Object.assign(notes.get(id)!, note);
    }
  };
  const senders = Promise.all(Array.from({ length: onMicrosoftEngine ? 4 : 10 }, sendNotes));
  const result = await tickets.migrate({ states: { waiting: 'pending' } }).finally(() => {
    isMigrating = false;
  });
  await senders;

  expect([result.migrated + result.queued, result.failed]).toEqual([INSTANCES, []]);
  await eventually(async () => expect((await tickets.counts()).counts.pending).toBe(INSTANCES));
  expect([...metVersions].sort()).toEqual([1, 2]);
  const after = new Map((await all(tickets.list())).map((instance) => [instance.id, instance]));
  expect(after.size).toBe(INSTANCES);
  for (const { id, deadline } of created) {
    const data = notes.get(id)!;
    // One history row for the creation, one for the migration, and one for each note.
    const version = 2 + Object.keys(data).length;
    expect(after.get(id)).toMatchObject({ machineVersion: 2, state: 'pending', deadline, data, version });
  }
  expect(await tickets.migrate({ states: { waiting: 'pending' } })).toMatchObject({ migrated: 0, moves: [] });
});
