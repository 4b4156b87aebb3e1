import { expect, test } from 'vitest';
import { bodyOf } from '../../support/ironic-api/api.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { ticket } from '../../support/machines/samples.js';
import { eventually } from '../../support/service.js';
import { MINUTE } from '../clock.js';
import { onVirtualClock } from '../virtual-service.js';

test('a subscription that has gone to sleep is woken by a change', () =>
  onVirtualClock({}, async (service) => {
    const received: unknown[] = [];
    const url = service.network.add('subscriber', {
      serve({ body }) {
        received.push(body);
        return { status: 200 };
      },
    });
    bodyOf(await service.put('/api/machines/ticket', ticket), 201);
    bodyOf(
      await service.put('/api/subscriptions/sleeper', { url, secret: SECRET, machines: ['ticket'] }),
      201,
    );

    // A new subscription polls the feed for a while. After that, its next look is further off than this test waits.
    await service.sleep(MINUTE);
    const { hook, deadline } = bodyOf(
      await service.get('/api/machines/statehouse-subscription/instances/sleeper'),
    );
    expect(hook).toBeNull();
    expect(Date.parse(deadline) - Date.now()).toBeGreaterThan(200_000);

    bodyOf(await service.post('/api/machines/ticket/instances', { id: 'one' }), 201);
    await eventually(() => expect(received).toHaveLength(1));
  }));
