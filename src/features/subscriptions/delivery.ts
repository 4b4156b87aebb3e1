import pLimit from 'p-limit';
import { groupBy } from '../../base/group-by.js';
import { maskSealed } from '../../base/secrets.js';
import type { HookContext } from '../../core/index.js';
import type { Services } from '../../kit/services.js';
import { OutboundError, retryAfterMs } from '../../net/index.js';
import { describeRefusal } from '../../net/refusal.js';
import { type Endpoint, openEndpoint, sendMessage } from '../../net/webhook-endpoint.js';
import { formatAddress } from '../../runtime/address.js';
import { readChanges } from './changes.js';
import type { ChangeEvent, ChangeView } from './schemas.js';
import type { Round, Subscription } from './subscription.js';

const CHANGES_PER_ROUND = 200;
/** No delivery starts later into a round, so that progress is stored often. */
const ROUND_MS = 20_000;
const INSTANCES_AT_ONCE = 8;
const CALL_TIMEOUT_MS = 15_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;

/** Delivers one page of the feed: several instances at once, and each one's changes in turn. */
export async function deliverRound(services: Services, hook: HookContext<Subscription>): Promise<Round> {
  const { filter, cursor, failures } = hook.data;
  const endpoint = openEndpoint(services.secrets, hook.data.endpoint);
  const page = await readChanges(services, filter, cursor ?? undefined, CHANGES_PER_ROUND);
  const sent = new Set(hook.data.sent);
  const stopAt = Date.now() + ROUND_MS;
  let failure: Round['failure'];

  // A subscriber that is down gets one call per try, not one for each instance.
  const limit = pLimit(failures > 0 ? 1 : INSTANCES_AT_ONCE);
  const deliverInTurn = async (changes: readonly ChangeView[]): Promise<void> => {
    for (const change of changes) {
      if (failure || Date.now() > stopAt) return;
      const problem = await deliver(services, endpoint, change, hook);
      if (problem) failure ??= problem;
      else sent.add(change.changeId);
    }
  };
  const unsent = page.items.filter(({ changeId }) => !sent.has(changeId));
  const byInstance = groupBy(unsent, formatAddress);
  await Promise.all([...byInstance.values()].map((changes) => limit(deliverInTurn, changes)));

  const delivered = sent.size - hook.data.sent.length;
  const ids = page.items.map(({ changeId }) => changeId);
  const rest = [...sent].filter((id) => !ids.includes(id));
  // On Azure a page that is read again may hold other changes, so some that were sent may lie beyond it.
  if (ids.every((id) => sent.has(id)))
    return {
      cursor: page.cursor,
      sent: page.more ? rest.slice(-CHANGES_PER_ROUND) : [],
      delivered,
      more: page.more,
    };
  return { cursor, sent: [...sent], delivered, more: true, failure };
}

async function deliver(
  { outbound }: Services,
  endpoint: Endpoint,
  change: ChangeView,
  hook: HookContext<Subscription>,
): Promise<Round['failure']> {
  try {
    const response = await sendMessage(outbound, endpoint, {
      id: change.changeId,
      body: maskSealed(JSON.stringify(cloudEvent(change))),
      headers: { 'content-type': 'application/cloudevents+json; charset=utf-8' },
      timeoutMs: CALL_TIMEOUT_MS,
      signal: hook.signal,
      beforeSend: () => hook.assertCurrent(),
    });
    const { status, headers } = response;
    if (status < 300) return undefined;
    const retryAfter = retryAfterMs(headers['retry-after'], Date.now(), LONGEST_RETRY_AFTER_MS);
    return {
      error: `The subscriber ${describeRefusal(response, endpoint)}`,
      retryAfter,
      gone: status === 410,
    };
  } catch (error) {
    if (error instanceof OutboundError) return { error: `The delivery failed: ${error.message}` };
    throw error;
  }
}

function cloudEvent(change: ChangeView): ChangeEvent {
  const { changeId, machine, id, at, from, to, entered } = change;
  const kind =
    from === null
      ? 'created'
      : to === null
        ? 'deleted'
        : from === to && !entered
          ? 'updated'
          : 'transitioned';
  return {
    specversion: '1.0',
    id: changeId,
    source: `/api/machines/${machine}`,
    type: `statehouse.instance.${kind}`,
    subject: id,
    time: at,
    datacontenttype: 'application/json',
    data: change,
  };
}
