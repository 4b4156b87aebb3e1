import { z } from 'zod';
import { defineMachine, type Machine, type Step } from '../../../index.js';
import { at, MACHINES } from '../ids.js';
import { count, diagnosticsSchema } from '../work.js';
import {
  including,
  internalEvents,
  ofApplication,
  stay,
  storedFormat,
  tellParent,
  without,
} from './shared.js';

const data = z.object({
  format: storedFormat,
  app: z.string(),
  node: z.string(),
  /** Its place among the application's resources. */
  index: count,
  name: z.string().optional(),
  bytes: count.optional(),
  /** The containers that wait for it or use it. */
  containers: z.array(z.string()).default([]),
  diagnostics: z.string().default(''),
});

const withContainer = z.object({ container: z.string() });
const success = z.object({ name: z.string().optional(), bytes: count.optional() });
const failure = z.object({ error: diagnosticsSchema });

const events = internalEvents(['RECOVERED', 'DISCARD', 'PURGE'], {
  REQUEST: withContainer,
  RELEASE: withContainer,
  LOCALIZED: success,
  LOCALIZATION_FAILED: failure,
  WANT: withContainer,
  UNWANT: withContainer,
  DOWNLOADED: success,
  DOWNLOAD_FAILED: failure,
});

type On<Payload = unknown> = Step<z.output<typeof data>, Payload, string, keyof typeof events>;
type OnContainer = On<z.output<typeof withContainer>>;

function answer(step: On, container: string, event: 'RESOURCE_LOCALIZED' | 'RESOURCE_FAILED'): void {
  const news = { event, resource: step.id, diagnostics: step.data.diagnostics };
  step.send(at('nmContainer', container), 'RESOURCE_NEWS', news);
}

function request(step: OnContainer): void {
  const { app, node, index, containers } = step.data;
  const { container } = step.payload;
  step.note(container);
  step.update({ containers: including(containers, container) });
  if (step.state === 'INIT')
    step.send(at('node', node), 'ORDER', { kind: 'download', app, resource: step.id, index });
  if (step.state === 'LOCALIZED') answer(step, container, 'RESOURCE_LOCALIZED');
}

function release(step: OnContainer): void {
  step.note(step.payload.container);
  step.update({ containers: without(step.data.containers, step.payload.container) });
}

function localized(step: On<z.output<typeof success>>): void {
  step.update(step.payload);
  for (const container of step.data.containers) answer(step, container, 'RESOURCE_LOCALIZED');
}

function failed(step: On<z.output<typeof failure>>): void {
  const { index, containers } = step.data;
  step.noteError(step.payload.error);
  step.update({ diagnostics: step.payload.error, containers: [] });
  tellParent(step, 'EVICT', { index });
  for (const container of containers) answer(step, container, 'RESOURCE_FAILED');
}

function ifDownloading(step: On, event: 'LOCALIZED' | 'LOCALIZATION_FAILED', payload: unknown): void {
  step.quiet();
  if (step.state === 'DOWNLOADING') step.raise(event, payload);
}

export function nmLocalizedResource(): Machine {
  return defineMachine({
    name: MACHINES.resource,
    description: "A file that a node downloads once for all of an application's containers",
    ...ofApplication,
    data,
    events,
    initial: 'INIT',
    states: { INIT: {}, DOWNLOADING: {}, LOCALIZED: { stable: true }, FAILED: { stable: true } },
    transitions: [
      { from: ['INIT', 'DOWNLOADING'], event: 'REQUEST', to: 'DOWNLOADING', action: request },
      { from: 'INIT', event: 'RECOVERED', to: 'LOCALIZED' },
      { from: 'DOWNLOADING', event: 'LOCALIZED', to: 'LOCALIZED', action: localized },
      { from: 'DOWNLOADING', event: 'LOCALIZATION_FAILED', to: 'FAILED', action: failed },
      { from: 'LOCALIZED', event: 'REQUEST', to: 'LOCALIZED', action: request },
      ...stay(['DOWNLOADING', 'LOCALIZED'], 'RELEASE', release),
    ],
    commands: {
      /** A container may ask just as the download fails, and FAILED has no row to answer it with. */
      WANT(step) {
        step.quiet();
        if (step.state === 'FAILED') answer(step, step.payload.container, 'RESOURCE_FAILED');
        else step.raise('REQUEST', step.payload);
      },
      UNWANT(step) {
        step.quiet();
        if (step.data.containers.includes(step.payload.container)) step.raise('RELEASE', step.payload);
      },
      DOWNLOADED: (step) => ifDownloading(step, 'LOCALIZED', step.payload),
      DOWNLOAD_FAILED: (step) => ifDownloading(step, 'LOCALIZATION_FAILED', step.payload),
      DISCARD: (step) => ifDownloading(step, 'LOCALIZATION_FAILED', { error: 'It is no longer needed.' }),
      PURGE: (step) => step.deleteInstance(),
    },
  });
}
