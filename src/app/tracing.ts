import { z } from 'zod';
import { listText, readEnv } from '../base/env.js';
import type { Logger } from '../base/log.js';
import type { Tracer } from '../runtime/runtime.js';

const protocol = z.enum(
  ['http/protobuf', 'http/json'],
  'must be http/protobuf or http/json; gRPC is not supported',
);
const endpoint = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });

/** Whether OpenTelemetry's standard variables ask for traces. */
export function wantsTraces(env: NodeJS.ProcessEnv): boolean {
  const read = (name: string): string => env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';
  if (read('SDK_DISABLED') === 'true' || read('TRACES_EXPORTER') === 'none') return false;
  return ['EXPORTER_OTLP_ENDPOINT', 'EXPORTER_OTLP_TRACES_ENDPOINT', 'TRACES_EXPORTER'].some(read);
}

/** The SDK is loaded only if it is wanted. It reads the other variables itself. */
export async function openTracer(env: NodeJS.ProcessEnv, log: Logger): Promise<Tracer | undefined> {
  if (!wantsTraces(env)) return undefined;
  const values = readEnv(env, {
    OTEL_TRACES_EXPORTER: listText.pipe(z.array(z.literal('otlp', 'must be otlp or none'))).optional(),
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint.optional(),
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: endpoint.optional(),
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: protocol.optional(),
  });
  const chosen =
    values.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ??
    readEnv(env, { OTEL_EXPORTER_OTLP_PROTOCOL: protocol.optional() }).OTEL_EXPORTER_OTLP_PROTOCOL;
  return (await import('./otlp-tracer.js')).otlpTracer(chosen === 'http/json', log);
}
