import { afterAll, expect, test } from 'vitest';
import { folderForTest, refusal, serviceForTest } from '../../support/host/service.js';
import { startEndpoints } from '../../support/machines/endpoint.js';
import { eventually } from '../../support/service.js';

const endpoints = await startEndpoints();
afterAll(() => endpoints.close());

const [TRACE, CALLER] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];

/** Takes one order through a webhook, and stops the service, which exports what is left. */
async function order(env: Record<string, string>) {
  const service = await serviceForTest({ env });
  const bank = endpoints.add();
  await service.put('/api/machines/order', {
    initial: 'placed',
    states: { placed: {}, charging: { hook: 'charge' }, paid: {} },
    transitions: [
      { from: 'placed', event: 'pay', to: 'charging' },
      { from: 'charging', event: 'ok', to: 'paid' },
    ],
    hooks: { charge: { url: bank.url, method: 'POST', onSuccess: 'ok' } },
  });
  const path = '/api/machines/order/instances';
  await service.post(path, { id: 'o-1' });
  await service.post(
    `${path}/o-1/events`,
    { event: 'pay', data: { note: 'private' } },
    { traceparent: `00-${TRACE}-${CALLER}-01` },
  );
  await eventually(async () => expect((await service.get(`${path}/o-1`)).body.state).toBe('paid'));
  await service.process().end('SIGTERM');
  return bank.calls[0]!.headers.traceparent;
}

test('one trace leads from the request through the transition to the call, and on to its answer', async () => {
  const collector = endpoints.add();
  const sent = await order({
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_SERVICE_NAME: 'orders',
  });
  const resources = collector.received().flatMap(({ resourceSpans }) => resourceSpans);
  const spans = resources
    .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
    .filter(({ traceId }) => traceId === TRACE);
  const line: any[] = [];
  for (
    let parent = CALLER;
    spans.some(({ parentSpanId }) => parentSpanId === parent);
    parent = line.at(-1).spanId
  )
    line.push(spans.find(({ parentSpanId }) => parentSpanId === parent));
  expect(line.map(({ name }) => name)).toEqual([
    'POST /api/machines/:machine/instances/:id/events',
    'order pay',
    'order hook charge',
    'order ok',
  ]);
  expect(sent).toBe(`00-${TRACE}-${line[2].spanId}-01`);
  expect(resources[0].resource.attributes).toContainEqual({
    key: 'service.name',
    value: { stringValue: 'orders' },
  });
  expect(JSON.stringify(resources)).not.toContain('private');
});

test('the default protocol is protobuf', async () => {
  const collector = endpoints.add();
  await order({
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=ops',
  });
  expect(collector.calls.at(-1)).toMatchObject({
    headers: { 'content-type': 'application/x-protobuf', 'x-team': 'ops' },
    body: expect.stringContaining('order hook charge'),
  });
});

test('nothing is traced unless that is asked for', async () => {
  const collector = endpoints.add();
  expect(
    await order({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_SDK_DISABLED: 'true' }),
  ).toBeUndefined();
  expect(collector.calls).toEqual([]);
});

test('gRPC is refused by name', async () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: endpoints.origin, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' };
  expect(await refusal(['--data', folderForTest()], env)).toContain('gRPC is not supported');
});
