import { Hono } from 'hono';
import { Registry } from 'prom-client';
import type { Feature } from '../../kit/feature.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { addCounters } from './counters.js';
import { addGauges } from './gauges.js';

/** A quote inside a label's value is escaped, so no state's name can pass for this label. */
const MACHINE_LABEL = /[{,]machine="([^"]*)"/;

/** `GET /metrics`, in Prometheus's text format. */
export const metricsFeature: Feature = {
  routes(services): Hono<ApiEnv> {
    const registry = new Registry();
    addGauges(registry, services);
    addCounters(registry, services.telemetry);
    return new Hono<ApiEnv>().get('/metrics', async (c) =>
      c.body(limitedTo(c.get('principal')?.machines, await registry.metrics()), 200, {
        'Content-Type': registry.contentType,
      }),
    );
  },
  access: [{ method: 'GET', path: /^\/metrics$/, machine: '*' }],
};

function limitedTo(machines: readonly string[] | undefined, text: string): string {
  if (!machines) return text;
  const isKept = (line: string): boolean =>
    line === '' || line.startsWith('#') || machines.includes(MACHINE_LABEL.exec(line)?.[1] ?? '');
  return text.split('\n').filter(isKept).join('\n');
}
