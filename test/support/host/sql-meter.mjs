import { Database } from '../../../dist/src/store/sqlite/database.js';

// Loaded into the service. Counts its commits and the bytes of the values that it writes, and answers when asked.

const counts = { commits: 0, bytes: 0 };
const { run } = Database.prototype;
Database.prototype.run = function (sql, ...values) {
  if (sql === 'COMMIT') counts.commits++;
  for (const value of values) counts.bytes += typeof value === 'string' ? Buffer.byteLength(value) : 8;
  return run.call(this, sql, ...values);
};
process.on('message', () => process.send(counts));
