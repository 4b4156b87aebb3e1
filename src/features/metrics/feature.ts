import { Hono } from 'hono';
import { Registry } from 'prom-client';
import type { Feature } from '../../kit/feature.js';
import type { ApiEnv } from '../../kit/http/context.js';
import { addCounters } from './counters.js';
import { addGauges } from './gauges.js';

/** `GET /metrics`, in Prometheus's text format. */
export const metricsFeature: Feature = {
  routes(services): Hono<ApiEnv> {
    const registry = new Registry();
    addGauges(registry, services);
    addCounters(registry, services.telemetry);
    return new Hono<ApiEnv>().get('/metrics', async (c) =>
      c.body(await registry.metrics(), 200, { 'Content-Type': registry.contentType }),
    );
  },
};
