import { cpSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DATA_SCHEMAS } from '../../src/host/data-folder.js';
import { EmulatedInstaller } from '../../src/products/ironic/agent/emulator/index.js';
import { formatOf } from '../../src/store/migrations/sqlite-runner.js';
import { BOOT_ISO, NODE, startFixtureSite, WEB } from '../fixtures/site.js';
import { temporaryFolder } from '../support/host/process.js';
import { eventually } from '../support/service.js';
import { clusterOn } from '../support/yarn/cluster.js';

const FORMATS = Array.from({ length: formatOf(DATA_SCHEMAS) }, (_, index) => index + 1);

describe.each(FORMATS)('format %i', (format) => {
  let site: Awaited<ReturnType<typeof startFixtureSite>>;
  /** What the file held before the service opened it. */
  let found: Record<string, unknown>;

  beforeAll(async () => {
    const data = temporaryFolder();
    cpSync(new URL(`../fixtures/format-${format}`, import.meta.url), data, { recursive: true });
    const db = new Sqlite(join(data, 'statehouse.db'));
    const count = (rows: string) =>
      (db.prepare(`SELECT count(*) AS n FROM ${rows}`).get() as { n: number }).n;
    found = {
      timers: count("orchestrations WHERE due_at IS NOT NULL AND input LIKE '%visa~%'"),
      hooks: count('orchestrations WHERE ticket IS NOT NULL'),
      outboxes: count("entities WHERE json_array_length(state, '$.messages') > 0"),
      requests: count("signals WHERE operation = 'request'"),
    };
    db.close();
    site = await startFixtureSite(data, format > 1 ? { STATEHOUSE_PUBLIC_URL: WEB } : {});
  });
  afterAll(() => site.stop());

  const show = async (path: string) => (await site.http.get(path)).body;
  const visa = (id: string, part = '') => show(`/api/machines/visa/instances/${id}${part}`);

  test('the folder was left in the middle of work', () => {
    expect(found).toEqual({ timers: 2, hooks: 3, outboxes: 1, requests: 1 });
  });

  test('the log says if it was migrated', () => {
    expect(site.engine.logs().includes(`"from":${format},"to":`)).toBe(format < FORMATS.length);
  });

  test.concurrent('a timeout that has come fires once, and one that has not goes on waiting', async () => {
    await eventually(async () => expect((await visa('short')).state).toBe('expired'));
    const { items } = await visa('short', '/history');
    expect(items.map(({ event }: any) => event)).toEqual(['create', 'go', 'expire']);
    expect(await visa('long')).toMatchObject({ state: 'long', deadline: expect.stringMatching(/^2124-12-/) });
  });

  test.concurrent('a webhook is called again, with its stored secret', async () => {
    await eventually(async () => expect((await visa('checking')).state).toBe('passed'));
    expect(site.webhook.calls.map(({ signed }) => signed)).toEqual([true]);
  });

  test.concurrent('messages arrive once, in order', async () => {
    await eventually(async () =>
      expect((await show('/api/machines/mailbox/instances/receiver')).data.texts).toEqual([
        'one',
        'two',
        'three',
      ]),
    );
  });

  test.concurrent('a deploy goes on from its step, with the stored password, name and port', async () => {
    const reaches = (state: string) =>
      eventually(async () =>
        expect(await show('/v1/nodes/server-1')).toMatchObject({ uuid: NODE, provision_state: state }),
      );
    await reaches('wait call-back');
    const installer = new EmulatedInstaller({ api: site.engine.url, macs: ['52:54:00:00:00:01'] });
    await installer.run();
    await reaches('active');
    expect(site.bmc.boots).toMatchObject([{ device: 'cdrom', image: BOOT_ISO }, { device: 'disk' }]);
  });

  test.concurrent('an application runs on the first worker, with its sealed variable', async () => {
    const cluster = clusterOn(site.engine);
    try {
      await cluster.startWorker();
      const [{ id }] = (await show('/ws/v1/cluster/apps')).apps.app;
      expect(await cluster.ended(id)).toMatchObject({ state: 'FINISHED', finalStatus: 'SUCCEEDED' });
    } finally {
      await cluster.stopWorkers();
    }
  });

  test.concurrent('a subscriber gets the changes from before and after', async () => {
    const eventsOf = (id: string) =>
      site.subscriber.received().flatMap(({ subject, data }) => (subject === id ? [data.event] : []));
    await eventually(() =>
      expect(['checking', 'short', 'long'].map(eventsOf)).toEqual([
        ['create', 'go', 'pass'],
        ['create', 'go', 'expire'],
        ['create', 'go'],
      ]),
    );
    expect(site.subscriber.calls.every(({ signed }) => signed)).toBe(true);
  });

  test.runIf(format === 1)('a stored definition goes on accepting any field, and says so', async () => {
    const definition = await show('/api/machines/visa');
    expect(definition.events.go).toEqual({ accepts: '*' });
    const { changed, warnings } = (await site.http.put('/api/machines/visa', definition)).body;
    expect([changed, warnings.map(({ code }: any) => code)]).toEqual([
      false,
      expect.arrayContaining(['accepts-any']),
    ]);
  });
});
