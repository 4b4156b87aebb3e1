import { createServer, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import Sqlite from 'libsql';

// The least that a durable event can cost: one row updated and one appended, with Statehouse's driver and its fsync,
// which the requests of one turn of the event loop share. Run as `server.ts FILE PORT`.

const [file = '', port] = process.argv.slice(2);
const db = new Sqlite(file);
db.exec(`
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  CREATE TABLE instances (id TEXT PRIMARY KEY, is_on INTEGER NOT NULL);
  CREATE TABLE history (id TEXT NOT NULL, event TEXT NOT NULL, at INTEGER NOT NULL);
`);
const flip = db.prepare('INSERT INTO instances VALUES (?, 0) ON CONFLICT DO UPDATE SET is_on = 1 - is_on');
const append = db.prepare('INSERT INTO history VALUES (?, ?, ?)');

const waiting: { id: string; event: string; response: ServerResponse }[] = [];

function commit(): void {
  const requests = waiting.splice(0);
  db.exec('BEGIN IMMEDIATE');
  for (const { id, event } of requests) {
    flip.run([id]);
    append.run([id, event, Date.now()]);
  }
  db.exec('COMMIT');
  for (const { id, response } of requests) response.end(JSON.stringify({ id }));
}

createServer(async (request, response) => {
  const { event } = (await json(request)) as { event: string };
  if (waiting.push({ id: request.url ?? '', event, response }) === 1) setImmediate(commit);
}).listen(Number(port), '127.0.0.1');
