import { listText } from '../../base/env.js';
import { requireReach } from '../../kit/http/context.js';
import { type Route, route } from '../../kit/http/route.js';
import { FEED_TOPIC } from '../../runtime/waiters.js';
import { readChanges, storeCursor } from './changes.js';
import { checkedFilter } from './filter.js';
import { feedQuery, feedViewSchema } from './schemas.js';

export const feedRoute: Route = route({
  id: 'readFeed',
  method: 'GET',
  path: '/api/feed',
  tag: 'Changes',
  summary: 'Read changes from a cursor',
  query: feedQuery,
  answers: { 200: feedViewSchema },
  async handle({ c, services, query }) {
    const { cursor, machine, state, id, limit, timeout } = query();
    const named = listText.optional().parse(machine);
    for (const name of named ?? []) requireReach(c, name);
    const filter = await checkedFilter(services.machines, {
      within: c.get('principal')?.machines,
      machines: named,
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
        signal: c.env.hungUp?.(),
      });
    }
    return { status: 200, body: page };
  },
});
