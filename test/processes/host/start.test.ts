import { spawn } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type EmbeddedEngine, startEngine } from '../../support/embedded-engine.js';
import { CLI, cleanEnvironment, spawnHost, temporaryFolder, watch } from '../../support/host/process.js';
import { folderForTest, refusal, serviceForTest } from '../../support/host/service.js';
import { eventually, httpClient } from '../../support/service.js';

const MACHINE = { initial: 'a', states: { a: {} }, transitions: [{ from: 'a', event: 'go', to: 'a' }] };

let running: EmbeddedEngine;
/** A data folder as a clean stop leaves it. */
const stopped = temporaryFolder();

beforeAll(async () => {
  running = await startEngine();
  await httpClient(running.url).put('/api/machines/kept', MACHINE);
  expect(await running.process().end('SIGTERM')).toBe(0);
  for (const file of ['statehouse.db', 'encryption.key'])
    cpSync(join(running.data, file), join(stopped, file));
  await running.restart();
});
afterAll(async () => {
  await running.stop();
  rmSync(stopped, { recursive: true });
});

function copyOfStopped(): string {
  const data = folderForTest();
  cpSync(stopped, data, { recursive: true });
  return data;
}

test('only the owner can read the data and the key', () => {
  for (const file of ['statehouse.db', 'statehouse.db-wal', 'encryption.key']) {
    expect(statSync(join(running.data, file)).mode & 0o777).toBe(0o600);
  }
});

test('after a clean stop the data file holds everything, and a key file saved by Windows still works', async () => {
  const data = copyOfStopped();
  const keyFile = join(data, 'encryption.key');
  writeFileSync(keyFile, `\uFEFF ${readFileSync(keyFile, 'utf8').trim()} \r\n\r\n`);
  expect((await (await serviceForTest({ data })).get('/api/machines/kept')).status).toBe(200);
});

describe('refuses to start', () => {
  test('on a folder that another process uses, which goes on unharmed', async () => {
    expect(await refusal(['--data', running.data])).toContain(
      `Another Statehouse process is using ${running.data}`,
    );
    expect((await httpClient(running.url).put('/api/machines/other', MACHINE)).status).toBe(201);
  });

  test('on a port in use', async () => {
    const { port } = new URL(running.url);
    expect(await refusal(['--data', folderForTest(), '--port', port])).toContain(
      `${port}: the port is in use`,
    );
  });

  test('beyond loopback without credentials, whatever the environment claims', async () => {
    const data = join(folderForTest(), 'data');
    const env = { STATEHOUSE_LOOPBACK_ONLY: 'true', STATEHOUSE_CREDENTIALS: ' ' };
    expect(await refusal(['--data', data, '--host', '0.0.0.0'], env)).toContain('Set STATEHOUSE_CREDENTIALS');
    expect(await refusal(['--data', data, '--host', ''], env)).toContain('not an address');
    expect(existsSync(data)).toBe(false);
  });

  test('with a bad flag, setting or machine file', async () => {
    const data = folderForTest();
    expect(await refusal(['--port', '70000'])).toContain('from 0 to 65535');
    expect(await refusal(['--data', join(stopped, 'encryption.key')])).toContain('as the data folder');
    expect(await refusal(['--data', data, '--machines', join(data, 'missing.mjs')])).toContain('missing.mjs');
    expect(await refusal(['--data', data], { STATEHOUSE_ENCRYPTION_KEY: 'short' })).toContain(
      'STATEHOUSE_ENCRYPTION_KEY',
    );
  });
});

function patch(file: string, offset: number, bytes: Buffer) {
  const content = readFileSync(file);
  bytes.copy(content, offset);
  writeFileSync(file, content);
}

/** Commits to the log alone, as a release that then crashed would have. */
function leaveNewerLog(file: string) {
  const draft = join(copyOfStopped(), 'statehouse.db');
  const newer = new Sqlite(draft);
  newer.exec('PRAGMA user_version = 99');
  cpSync(`${draft}-wal`, `${file}-wal`);
  newer.close();
}

test.each<[string, (file: string) => void, string]>([
  ['empty', (file) => truncateSync(file), 'is damaged'],
  ['cut short', (file) => truncateSync(file, 20_000), 'is damaged'],
  ['not a database', (file) => writeFileSync(file, 'text\n'.repeat(500)), 'is damaged'],
  ['overwritten in the middle', (file) => patch(file, 4096 * 12, Buffer.alloc(4096, 7)), 'is damaged'],
  ['another program’s', (file) => patch(file, 68, Buffer.alloc(4)), 'not a Statehouse data file'],
  ['newer', (file) => patch(file, 60, Buffer.from([0, 0, 0, 99])), 'data format 99'],
  ['newer only in its log', leaveNewerLog, 'data format 99'],
])('a data file that is %s is refused and left untouched', async (_, spoil, message) => {
  const data = copyOfStopped();
  const file = join(data, 'statehouse.db');
  spoil(file);
  const contents = () =>
    Buffer.concat([file, `${file}-wal`].filter(existsSync).map((each) => readFileSync(each)));
  const before = contents();
  expect(await refusal(['--data', data])).toContain(message);
  expect(contents().equals(before)).toBe(true);
});

test('a file too large to check before the start is checked after it, and damage ends the service', async () => {
  const data = copyOfStopped();
  const file = join(data, 'statehouse.db');
  const db = new Sqlite(file);
  db.exec('CREATE TABLE ballast AS SELECT zeroblob(270000000) AS bytes; PRAGMA wal_checkpoint(TRUNCATE)');
  db.close();
  patch(file, 4096 * 30_000, Buffer.alloc(4096, 7));
  const host = spawnHost([CLI, 'serve', '--port', '0', '--data', data]);
  onTestFinished(() => void host.end('SIGKILL'));
  await host.ready;
  expect([await host.exited, host.output()]).toEqual([
    1,
    expect.stringContaining('statehouse.db is damaged'),
  ]);
});

test('SIGTERM to `npm start` drains the service', async () => {
  const data = folderForTest();
  const npm = watch(
    spawn('npm', ['start', '--', '--port', '0', '--data', data], { env: cleanEnvironment() }),
  );
  onTestFinished(() => void npm.child.kill());
  const http = httpClient(await npm.ready);
  await http.put('/api/machines/kept', MACHINE);
  await npm.end('SIGTERM');
  await eventually(() => expect(http.get('/health')).rejects.toThrow());
  expect(statSync(join(data, 'statehouse.db-wal'), { throwIfNoEntry: false })?.size ?? 0).toBe(0);
});
