import { z } from 'zod';
import { FIELD_TYPES } from './accepts.js';
import type {
  ChildrenDefinition,
  EventDefinition,
  FieldType,
  HookDefinition,
  MachineDefinition,
  StateDefinition,
  Statements,
  TimeoutDefinition,
  TimerDefinition,
  TransitionDefinition,
} from './definition.js';
import {
  byName,
  callback,
  count,
  duration,
  expected,
  expression,
  type Field,
  flag,
  ignored,
  list,
  mayBeEmpty,
  name,
  names,
  object,
  oneOf,
  onlyInCode,
  onlyInFiles,
  optional,
  syncCallback,
  template,
  text,
  zodSchema,
} from './field-types.js';
import { isPlainObject } from './shape.js';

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

const timer = object(
  {
    after: optional(duration, 'Once, this long after entry.'),
    every: optional(duration, 'Again and again, counted from entry.'),
    at: optional(expression, 'Once, at the time that this gives. It follows changes of the data.'),
    event: name,
  } satisfies FieldsOf<TimerDefinition>,
  '{ every: "2d", event: "remind" }',
);

const delayedRaise = object({ event: name, after: optional(duration) });
const raiseError = expected('an event, { event, after }, or a list of those');
const raiseOf = <Name extends z.ZodType, Delayed extends z.ZodType>(
  one: Name,
  delayed: Delayed,
): z.ZodUnion<[Name, Delayed, z.ZodArray<z.ZodUnion<[Name, Delayed]>>]> =>
  z.union([one, delayed, z.array(z.union([one, delayed], raiseError))], raiseError);

const statementFields = {
  set: optional(byName(template, 'field'), 'New values for fields of the data.'),
  raise: optional(
    { code: raiseOf(name.code, delayedRaise.code), file: raiseOf(name.file, delayedRaise.file) },
    'Events for the instance itself, now or after a delay.',
  ),
} satisfies FieldsOf<Statements>;

const statements = object(statementFields, '{ set: { tries: 0 } }');
const stateAction = {
  code: z.union([statements.code, syncCallback.code], expected('a function, or { set, raise }')),
  file: statements.file,
};

const children = object({
  machine: name,
  each: optional(expression, 'A list. Each item gets a child.'),
  data: optional(template, "A child's starting data. Default: its item."),
  onEach: optional(name, 'The event for each child that finishes.'),
  onFailure: optional(name, 'The event for each child that fails. Default `fail`.'),
  onDone: optional(name, 'The event once none is running.'),
  cancel: optional(name, 'The event that running children get when the state is left.'),
} satisfies FieldsOf<ChildrenDefinition>);

const stateRules = {
  stable: optional(flag, 'Instances may rest here. Only stable states can be targets.'),
  terminal: optional(flag, 'No row of its own leaves it.'),
  failed: optional(flag, 'A child that ends in this terminal state has failed.'),
  target: optional(name, 'The stable state that instances here are heading for.'),
  timeout: optional(timeout),
  timers: optional(byName(timer, 'timer')),
  enter: optional(stateAction),
  exit: optional(stateAction),
  react: optional({ code: nameOrCallback, file: name.file }, 'An event raised on entry.'),
  hook: optional(name, 'A hook called on entry.'),
  defer: optional(names, 'Events that wait until this state is left.'),
  children: optional(children),
  initial: optional(name, 'The state inside it that is entered first.'),
  parallel: optional(flag, 'The states inside it are all active at once.'),
  onDone: optional(name, 'Raised when the state inside it is terminal, or every region is done.'),
  history: optional(
    oneOf(['shallow', 'deep'], { true: 'shallow' }),
    'Leads back to where its parent last was.',
  ),
} satisfies FieldsOf<Omit<StateDefinition, 'states'>>;

const leafFields = object(stateRules);

/** A state as a file has it. */
export interface FileState extends z.output<typeof leafFields.file> {
  readonly states?: Readonly<Record<string, FileState>>;
}

const nestedState: { code: z.ZodType; file: z.ZodType<FileState> } = {
  code: z.lazy(() => stateFields.code),
  file: z.lazy(() => stateFields.file).meta({ id: 'FileState', outputId: 'State' }),
};
const stateFields: typeof nestedState = object({
  ...stateRules,
  // A schema of its own, or OpenAPI would make a nameless component of the shared one.
  states: optional(byName(mayBeEmpty(nestedState), 'state')),
}) as typeof nestedState;
export const stateSchema = nestedState.file;

const fieldType = oneOf(Object.keys(FIELD_TYPES) as FieldType[], {
  text: 'string',
  int: 'integer',
  double: 'number',
  float: 'number',
  bool: 'boolean',
  date: 'timestamp',
  array: 'list',
  map: 'object',
});
const fieldTypes = byName(fieldType, 'field');
const acceptsError = expected('a list of fields, or an object with the type of each');

export const eventFields = object({
  data: optional(zodSchema),
  internal: optional(flag, 'Callers may not send it.'),
  accepts: optional(
    {
      code: z.union([names.code, fieldTypes.code], acceptsError),
      file: z.union([names.file, fieldTypes.file], acceptsError),
    },
    'The fields that a caller may change with it, perhaps with their types, or "*" for any.',
  ),
  secrets: optional(onlyInCode(list(name))),
  sealNested: optional(syncCallback),
} satisfies FieldsOf<EventDefinition>);

export const transitionFields = object(
  {
    from: names,
    event: optional(names, 'Without one, the row is taken as soon as its guard passes.'),
    to: optional(names),
    toAll: optional(list(name), 'States of different regions, which are entered together.'),
    reenter: optional(
      flag,
      'Leaves `from` and enters it again, even if the target is that state or inside it.',
    ),
    guard: optional(expression, 'If it is false, the next row is tried.'),
    ...statementFields,
    action: optional(syncCallback),
    hook: optional(name, "A hook called with the event's data as its input."),
    replace: optional(flag, 'Takes the place of the earlier rows for the same state and event.'),
  } satisfies FieldsOf<TransitionDefinition>,
  '{ from: "a", event: "go", to: "b" }',
);

const retry = object(
  {
    attempts: optional(count),
    delay: optional(duration),
    maxDelay: optional(duration),
  } satisfies FieldsOf<NonNullable<HookDefinition['retry']>>,
  '{ attempts: 5, delay: "1s", maxDelay: "1m" }',
);

export const HTTP_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;

/** A hook in code is a function to run. A hook in a file is a webhook. */
export const hookFields = object({
  run: callback,
  url: onlyInFiles(text('an http or https URL')),
  secret: optional(onlyInFiles(text('a signing secret, such as "statehouse secret" prints'))),
  method: optional(onlyInFiles(oneOf(HTTP_METHODS)), 'Default POST.'),
  body: optional(onlyInFiles(template), 'Sent in place of our envelope.'),
  when: optional(
    onlyInFiles(expression),
    'If it is false when the call is due, the hook succeeds with no call.',
  ),
  save: optional(onlyInFiles(byName(template, 'field')), 'Fields of the data, from a 2xx answer.'),
  onStatus: optional(onlyInFiles(byName(name, 'status')), 'Events by status, such as `402` or `4xx`.'),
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
  data: optional(
    {
      code: z.custom(
        (value) => Object(value).safeParse || isPlainObject(value),
        expected('a zod schema, or an object of defaults'),
      ),
      file: byName(template, 'field').file,
    },
    'Defaults for the starting data. They are plain values, and not expressions.',
  ),
  convert: optional(syncCallback),
  initial: name,
  labels: optional(
    { code: syncCallback.code, file: names.file },
    'Fields of the data that lists can be filtered by.',
  ),
  states: byName(mayBeEmpty(nestedState), 'state'),
  events: optional(byName(mayBeEmpty(eventFields), 'event')),
  transitions: list(transitionFields, 'a list of rows with "from", "event" and "to"'),
  commands: optional(byName(syncCallback, 'command')),
  hooks: optional(byName({ code: hookOrCallback, file: hookFields.file }, 'hook')),
  onCreate: optional(syncCallback),
  onDelete: optional(syncCallback),
  onUndelivered: optional(syncCallback),
  secrets: optional(
    { code: list(name).code, file: names.file },
    'Fields of the data that are stored encrypted.',
  ),
  unique: optional(syncCallback),
  present: optional(syncCallback),
  retention: optional(duration, 'Instances are deleted this long after they have ended.'),
  invariants: optional(
    byName(expression, 'invariant'),
    'By name, what "statehouse verify" checks after every step.',
  ),
  managedBy: optional(onlyInCode(text())),
  deleteCommand: optional(onlyInCode(name)),
  unlisted: optional(onlyInCode(flag)),
  watchers: optional(list(callback)),
} satisfies FieldsOf<MachineDefinition>);
