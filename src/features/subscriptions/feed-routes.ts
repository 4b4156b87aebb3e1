import { Hono } from 'hono';
import { listText } from '../../base/env.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { readQuery } from '../../kit/http/input.js';
import { masked } from '../../kit/http/json-answer.js';
import type { Services } from '../../kit/services.js';
import { FEED_TOPIC } from '../../runtime/waiters.js';
import { readChanges, storeCursor } from './changes.js';
import { checkedFilter } from './filter.js';
import { feedQuery } from './schemas.js';

export function feedRoutes(services: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>().get('/api/feed', async (c) => {
    const { cursor, machine, state, id, limit, timeout } = readQuery(c, feedQuery);
    const filter = await checkedFilter(services.machines, {
      machines: listText.optional().parse(machine),
      states: state === undefined ? undefined : [state],
      id,
    });
    let page = await readChanges(services, filter, await storeCursor(services, cursor), limit);
    if (page.items.length === 0 && !page.more && timeout > 0) {
      await services.waiters.waitFor({
        topic: FEED_TOPIC,
        async check(): Promise<true | undefined> {
          page = await readChanges(services, filter, page.cursor, limit);
          return page.items.length > 0 || page.more || undefined;
        },
        timeoutMs: timeout * 1000,
        longestPauseMs: 2000,
      });
    }
    return masked(page);
  });
}
