import { z } from 'zod';
import type {
  EventDefinition,
  HookDefinition,
  MachineDefinition,
  StateDefinition,
  TimeoutDefinition,
  TransitionDefinition,
} from './definition.js';
import {
  byName,
  callback,
  count,
  duration,
  type Field,
  flag,
  ignored,
  list,
  mayBeEmpty,
  name,
  names,
  object,
  onlyInCode,
  onlyInFiles,
  optional,
  syncCallback,
  text,
  zodSchema,
} from './field-types.js';

// Every field of a definition, for code and for files. The checks of its shape, the spellings that a file
// may use and the OpenAPI document all follow from these declarations.

/** Makes it a compile error to give one of the public types a field that is not declared here. */
type FieldsOf<Definition> = Record<keyof Definition, Field> & Record<string, Field>;

const timeout = object(
  { after: duration, event: name, override: optional(syncCallback) } satisfies FieldsOf<TimeoutDefinition>,
  '{ after: "30m", event: "fail" }',
);

const nameOrCallback = z.preprocess(
  (value) => (typeof value === 'string' ? (): string => value : value),
  syncCallback.code,
);

export const stateFields = object({
  stable: optional(flag, 'Instances may rest here. Only stable states can be targets.'),
  terminal: optional(flag, 'No transition leaves it.'),
  target: optional(name, 'The stable state that instances here are heading for.'),
  timeout: optional(timeout),
  enter: optional(syncCallback),
  exit: optional(syncCallback),
  react: optional({ code: nameOrCallback, file: name.file }, 'An event raised on entry.'),
  hook: optional(name, 'A hook called on entry.'),
} satisfies FieldsOf<StateDefinition>);

export const eventFields = object({
  data: optional(zodSchema),
  internal: optional(flag, 'Only hooks, timeouts and reactions may send it.'),
  accepts: optional(onlyInFiles(names), 'The fields that a caller may change with it, or "*" for any.'),
  secrets: optional(onlyInCode(list(name))),
  sealNested: optional(syncCallback),
} satisfies FieldsOf<EventDefinition>);

const transitionFields = object({
  from: names,
  event: names,
  to: names,
  guard: optional(syncCallback),
  action: optional(syncCallback),
  hook: optional(name, "A hook called with the event's data as its input."),
  replace: optional(flag, 'Takes the place of an earlier row for the same state and event.'),
} satisfies FieldsOf<TransitionDefinition>);

const retry = object(
  {
    attempts: optional(count),
    delay: optional(duration),
    maxDelay: optional(duration),
  } satisfies FieldsOf<NonNullable<HookDefinition['retry']>>,
  '{ attempts: 5, delay: "1s", maxDelay: "1m" }',
);

/** A hook in code is a function to run. A hook in a file is a webhook. */
export const hookFields = object({
  run: callback,
  url: onlyInFiles(text('an http or https URL')),
  secret: onlyInFiles(text('a signing secret, such as "statehouse secret" prints')),
  headers: optional(onlyInFiles(byName(text(), 'header'))),
  timeout: optional(duration, 'For one call. Default 30s, at most 4m.'),
  retry: optional(retry),
  onSuccess: optional(onlyInFiles(name), 'The event for a 2xx answer that names none.'),
  onFailure: optional(name, 'The event for a call that fails for good. Default `fail`.'),
  abortable: optional(flag, 'Abort a call that is superseded, and ignore its answer.'),
  onAnswer: optional(syncCallback),
} satisfies FieldsOf<HookDefinition>);

const hookOrCallback = z.preprocess(
  (value) => (typeof value === 'function' ? { run: value } : value),
  hookFields.code,
);

export const machineFields = object({
  $schema: optional(ignored),
  name: {
    code: name.code,
    file: optional(name, 'Ignored by PUT, which takes the name from the path.').file,
  },
  version: optional({ code: count.code, file: ignored.file }, 'Ignored: the service numbers the versions.'),
  warnings: optional(ignored, 'Ignored, so that an answer can be sent back.'),
  changed: optional(ignored, 'Ignored, so that an answer can be sent back.'),
  description: optional(text()),
  data: optional(zodSchema),
  convert: optional(syncCallback),
  initial: name,
  labels: optional(
    { code: syncCallback.code, file: names.file },
    'Fields of the data that lists can be filtered by.',
  ),
  states: byName(mayBeEmpty(stateFields), 'state'),
  events: optional(byName(mayBeEmpty(eventFields), 'event')),
  transitions: list(transitionFields, 'a list of rows with "from", "event" and "to"'),
  commands: optional(byName(syncCallback, 'command')),
  hooks: optional(byName({ code: hookOrCallback, file: hookFields.file }, 'hook')),
  onCreate: optional(syncCallback),
  onDelete: optional(syncCallback),
  onUndelivered: optional(syncCallback),
  secrets: optional(onlyInCode(list(name))),
  unique: optional(syncCallback),
  present: optional(syncCallback),
  managedBy: optional(onlyInCode(text())),
  unlisted: optional(onlyInCode(flag)),
  watchers: optional(list(callback)),
} satisfies FieldsOf<MachineDefinition>);
