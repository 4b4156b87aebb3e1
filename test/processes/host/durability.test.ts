import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { allAcknowledged, recordedCounts, startLedger } from '../../support/host/ledger.js';
import { folderForTest, refusal, runBackup, serviceForTest } from '../../support/host/service.js';
import { eventually } from '../../support/service.js';

const hasPrlimit = spawnSync('prlimit', ['--version']).status === 0;

// The kernel refuses every write past the limit, as it does on a disk with no room.
test.skipIf(!hasPrlimit)('a full disk refuses writes with 503, serves reads, and recovers', async () => {
  const service = await serviceForTest();
  const ledger = await startLedger(service);
  const limitFileSize = (bytes: number | string) =>
    execFileSync('prlimit', ['--pid', String(service.process().child.pid), `--fsize=${bytes}:`]);

  limitFileSize(statSync(join(service.data, 'statehouse.db-wal')).size + 1_000_000);
  // An event that was queued just as the disk filled keeps its sender waiting until there is room.
  let filled = false;
  const load = ledger.load(() => filled);
  await eventually(() => expect(service.logs()).toContain('The disk may be full'));
  filled = true;
  limitFileSize(0);
  const refused = await service.post('/api/machines/ledger/instances', { id: 'late' });
  expect(refused.status).toBe(503);
  expect(refused.headers.get('retry-after')).toMatch(/^\d+$/);
  expect(refused.body.detail).toMatch(/disk/);
  expect((await service.get('/api/machines/ledger/instances/i0')).status).toBe(200);

  limitFileSize('unlimited');
  for (const answer of await load) expect([200, 202, 503]).toContain(answer?.status);
  await allAcknowledged(ledger);
  expect((await service.get('/api/machines/ledger/instances/late')).status).toBe(404);
  await service.kill();
  await service.restart();
  expect(await recordedCounts(service)).toEqual(ledger.acknowledged());
});

test('a backup taken under load restores every event acknowledged before it, and pending timeouts', async () => {
  const service = await serviceForTest();
  const ledger = await startLedger(service);
  await service.put('/api/machines/egg', {
    initial: 'boiling',
    states: { boiling: { timeout: { after: '3s', event: 'ring' } }, done: {} },
    transitions: [{ from: 'boiling', event: 'ring', to: 'done' }],
  });
  const copy = join(folderForTest(), 'my backups', 'monday');
  let copied = false;
  const load = ledger.load(() => copied);
  await eventually(() => expect(ledger.total()).toBeGreaterThan(50));
  expect((await service.post('/api/machines/egg/instances', { id: 'a' })).status).toBe(201);
  const before = ledger.acknowledged();
  expect(await runBackup(copy, '--data', service.data)).toEqual({
    code: 0,
    output: expect.stringContaining('includes encryption.key'),
  });
  copied = true;
  for (const answer of await load) expect(answer?.status).toBe(200);

  expect(readdirSync(copy).sort()).toEqual(['encryption.key', 'statehouse.db']);
  for (const file of readdirSync(copy)) expect(statSync(join(copy, file)).mode & 0o077).toBe(0);
  expect(readFileSync(join(copy, 'encryption.key'))).toEqual(
    readFileSync(join(service.data, 'encryption.key')),
  );
  expect((await runBackup(copy, '--data', service.data)).output).toContain('never overwrites');

  // The wrong way to restore: over a crashed service's file, beside its log.
  await service.kill();
  copyFileSync(join(copy, 'statehouse.db'), join(service.data, 'statehouse.db'));
  expect(await refusal(['--data', service.data])).toContain('belongs to the file that it replaced');

  const restored = await serviceForTest({ data: copy });
  for (const [sender, count] of (await recordedCounts(restored)).entries()) {
    expect(count).toBeGreaterThanOrEqual(before[sender]!);
  }
  await eventually(async () =>
    expect((await restored.get('/api/machines/egg/instances/a')).body.state).toBe('done'),
  );
});

test('a backup without its key starts only when it is given one', async () => {
  const service = await serviceForTest();
  await startLedger(service);
  await service.kill();
  const copy = folderForTest();
  expect((await runBackup(copy, '--data', folderForTest())).output).toContain('with --data');
  expect((await runBackup(copy, '--data', service.data, '--no-key')).output).toContain('no encryption key');
  expect(await refusal(['--data', copy])).toContain('holds data but no encryption.key');

  const key = readFileSync(join(service.data, 'encryption.key'), 'utf8').trim();
  const restored = await serviceForTest({ data: copy, env: { STATEHOUSE_ENCRYPTION_KEY: key } });
  expect((await restored.get('/api/machines/ledger/instances/i0')).status).toBe(200);
  expect(readdirSync(copy)).not.toContain('encryption.key');
});
