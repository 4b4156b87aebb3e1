import { counterOf } from '../counted-labels.js';
import type { Publication, Store } from '../store.js';
import { Database } from './database.js';
import {
  feedEnd,
  firstPositionAt,
  getVerdict,
  listHistory,
  listVerdicts,
  readFeed,
  writeHistoryAndVerdicts,
} from './history.js';
import { countByState, getInstance, lastRevision, writeInstance } from './instances.js';
import { forgetUnusedLabelSets } from './label-sets.js';
import { listInstances } from './list-instances.js';
import { recordStore } from './records.js';

/** Creates or migrates the file if need be. Throws, and leaves it untouched, if it is damaged or of a newer format. */
export function openSqliteStore(file: string): Store {
  const db = Database.open(file);
  let closed = false;
  const firstPosition = firstPositionAt(Date.now());
  function write(publication: Publication): void {
    writeInstance(db, publication);
    writeHistoryAndVerdicts(db, publication, firstPosition);
  }
  return {
    ...recordStore(db),

    publish: (publication) => db.write(() => write(publication)),
    publisherOn: (storage) => (storage === db ? write : undefined),
    getInstance: async (machine, id) => getInstance(db, machine, id),
    lastRevision: async (machine, id) => lastRevision(db, machine, id),
    listInstances: async (machine, query) => listInstances(db, machine, query),
    countByState: async (machine) => countByState(db, machine),
    countLabelled: async (machine, kind) => countByState(db, counterOf(machine, kind)),
    listHistory: async (machine, id, incarnation, query) => listHistory(db, machine, id, incarnation, query),
    getVerdict: async (machine, id, requestId) => getVerdict(db, machine, id, requestId),
    listVerdicts: async (query) => listVerdicts(db, query),
    readFeed: async (query) => readFeed(db, query, firstPosition),
    feedEnd: async () => feedEnd(db),

    async expire(before) {
      await db.deleteWhere('verdicts', 'at < ?', before.verdicts);
      await db.deleteWhere('deletions', 'at < ?', before.verdicts);
      await forgetUnusedLabelSets(db);
      if (before.history !== undefined) await db.deleteWhere('history', 'at < ?', before.history);
    },

    async ping() {
      db.get('SELECT id FROM identity');
    },

    async close() {
      if (!closed) db.close();
      closed = true;
    },
  };
}
