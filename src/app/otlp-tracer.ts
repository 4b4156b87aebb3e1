import {
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/log.js';
import type { Span, Tracer } from '../runtime/runtime.js';

const KINDS = { server: SpanKind.SERVER, internal: SpanKind.INTERNAL, client: SpanKind.CLIENT } as const;
const propagator = new W3CTraceContextPropagator();

/** Its provider is its own and not the global one, which is left to the app's own code. */
export function otlpTracer(isJson: boolean, log: Logger): Tracer {
  const report = (error: unknown): void =>
    log.warn('Traces could not be exported', { error: messageOf(error) });
  setGlobalErrorHandler(report);
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'statehouse' }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(isJson ? new JsonExporter() : new ProtobufExporter())],
  });
  const tracer = provider.getTracer('statehouse');
  return {
    start(kind, traceparent): Span {
      const parent = propagator.extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter);
      const span = tracer.startSpan(kind, { kind: KINDS[kind] }, parent);
      return {
        traceparent: traceparentOf(trace.setSpan(ROOT_CONTEXT, span)),
        end(name, attributes, hasFailed): void {
          if (hasFailed) span.setStatus({ code: SpanStatusCode.ERROR });
          span.updateName(name).setAttributes(attributes).end();
        },
      };
    },
    stop: () => provider.shutdown().catch(report),
  };
}

function traceparentOf(context: Context): string {
  const headers = { traceparent: '' };
  propagator.inject(context, headers, defaultTextMapSetter);
  return headers.traceparent;
}
