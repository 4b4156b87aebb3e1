import type { Logger } from '../../base/log.js';
import type { Database } from '../../store/sqlite/database.js';
import type { FunctionApp } from '../function-app.js';
import { Activities } from './activities.js';
import { clientEndpoint } from './client-endpoint.js';
import { answerClientCalls } from './client-transport.js';
import { EngineContext } from './context.js';
import { Entities } from './entities.js';
import { Orchestrations } from './orchestrations.js';
import { Timers } from './timers.js';

export { CONCURRENT_ACTIVITIES } from './activities.js';
export { CLIENT_BINDING } from './client-transport.js';

export interface Engine {
  /** Resumes the stored work. Client calls are answered, and stored, even before this. */
  start(): void;
  /** Starts nothing more, and waits up to `graceMs` for what is under way. */
  stop(graceMs: number): Promise<void>;
}

/** Durable entities, orchestrations, timers and activities on one SQLite file. */
export function createEngine({
  db,
  app,
  entry,
  log,
}: {
  db: Database;
  app: FunctionApp;
  entry: string;
  log: Logger;
}): Engine {
  const context = new EngineContext(db, app, log);
  const orchestrations = new Orchestrations(context);
  const entities = new Entities(context, orchestrations);
  const activities = new Activities(context, orchestrations, entities);
  const dispatchers = [entities, new Timers(context, orchestrations), activities];
  answerClientCalls(entry, clientEndpoint(context, entities, orchestrations));
  return {
    start(): void {
      context.running = true;
      for (const dispatcher of dispatchers) dispatcher.dispatch();
    },
    async stop(graceMs): Promise<void> {
      await context.stop(graceMs);
      // On a full disk the stop counts as a crash, which at worst repeats a call a little later.
      await activities.noteCleanStop().catch(() => undefined);
    },
  };
}
