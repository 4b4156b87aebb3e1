import type { Fault } from '../base/faults.js';
import type { FileState } from '../core/fields.js';
import {
  buildMachine,
  type ChildrenDefinition,
  DefinitionError,
  type HookDefinition,
  type Machine,
  type MachineDefinition,
  type StateDefinition,
  type Statements,
  type TransitionDefinition,
} from '../core/index.js';
import { listOf } from '../core/statements.js';
import { urlValuesIn } from '../net/url-template.js';
import { FieldRules, mergeAnswerData } from './accepts.js';
import type { StoredDefinition } from './document.js';
import { ExpressionCompiler } from './expressions/compiler.js';
import type { HookFields, MachineFile } from './fields.js';
import type { CallPlan } from './webhooks/request.js';
import { plannedWebhook } from './webhooks/webhook.js';

type Path = Fault['path'];
type FileRow = MachineFile['transitions'][number];

interface Compiling {
  readonly expressions: ExpressionCompiler;
  readonly rules: FieldRules;
}

/** Makes a machine of a file. Throws a `DefinitionError` that lists every fault of its table and expressions. */
export function compileDefinition(name: string, version: number, stored: StoredDefinition): Machine {
  return compile(name, version, stored).machine;
}

/** The fields of the data that a valid file's expressions read, each with its first place, and those that it writes. */
export function fieldsUsedBy(document: MachineFile): {
  read: ReadonlyMap<string, Path>;
  written: ReadonlySet<string>;
} {
  const { expressions, rules } = compile('file', 1, { document });
  return { read: expressions.dataFields, written: rules.written };
}

function compile(name: string, version: number, stored: StoredDefinition): Compiling & { machine: Machine } {
  const { document } = stored;
  const { description, initial, data, retention, transitions, hooks = {} } = document;
  const [labels, secrets] = [listOf(document.labels), listOf(document.secrets)];
  const expressions = new ExpressionCompiler(secrets, namesIn(document.states), () => machine);
  const compiling = { expressions, rules: new FieldRules(document, expressions.dataFields) };
  const sealed = new Map(stored.endpoints?.map((endpoint) => [endpoint.hook, endpoint.sealed]));
  const declared = new Map(Object.entries(document.events ?? {}));
  const events = [...transitions.flatMap(({ event }) => listOf(event)), ...declared.keys()];
  const definition: MachineDefinition = {
    name,
    version,
    description,
    initial,
    data,
    retention,
    invariants:
      document.invariants &&
      Object.fromEntries(
        Object.entries(document.invariants).map(([title, source]) => [
          title,
          expressions.invariant(source, ['invariants', title]),
        ]),
      ),
    secrets: secrets.length > 0 ? secrets : undefined,
    onCreate: (step) => compiling.rules.refuseNearMisses(step, Object.keys(step.data ?? {})),
    states: compileStates(compiling, document.states, []),
    // Any event may bring a secret field, so each seals it before it is queued.
    events: Object.fromEntries(
      events.map((event) => [event, { ...declared.get(event), ...(secrets.length > 0 && { secrets }) }]),
    ),
    transitions: transitions.map((row, index) => compileRow(compiling, row, ['transitions', index])),
    hooks: Object.fromEntries(
      Object.entries(hooks).map(([hook, fields]) => [
        hook,
        compileHook(compiling, fields, sealed.get(hook) ?? '', ['hooks', hook]),
      ]),
    ),
    labels: labels.length > 0 ? (instanceData) => labelsOf(labels, instanceData) : undefined,
  };
  const machine: Machine = Object.freeze({
    ...build(definition, expressions.faults),
    merge: compiling.rules.merge,
  });
  return { ...compiling, machine };
}

function namesIn(states: Readonly<Record<string, FileState>> = {}): string[] {
  return Object.entries(states).flatMap(([name, state]) => [name, ...namesIn(state.states)]);
}

function build(definition: MachineDefinition, faults: readonly Fault[]): Machine {
  let machine: Machine;
  try {
    machine = buildMachine(definition);
  } catch (error) {
    throw error instanceof DefinitionError
      ? new DefinitionError(definition.name, [...faults, ...error.faults])
      : error;
  }
  if (faults.length > 0) throw new DefinitionError(definition.name, faults);
  return machine;
}

function compileStates(
  compiling: Compiling,
  states: Readonly<Record<string, FileState>>,
  above: Path,
): Record<string, StateDefinition> {
  return Object.fromEntries(
    Object.entries(states).map(([name, state]) => [
      name,
      compileState(compiling, state, [...above, 'states', name]),
    ]),
  );
}

function compileState(compiling: Compiling, state: FileState, path: Path): StateDefinition {
  const { expressions, rules } = compiling;
  const { timers, enter, exit, children, states } = state;
  const compiledTimers = Object.entries(timers ?? {}).map(([name, { at, ...timer }]) => [
    name,
    { ...timer, at: at === undefined ? undefined : expressions.time(at, [...path, 'timers', name, 'at']) },
  ]);
  const statements = (given: FileState['enter'], field: string): Statements | undefined =>
    given && { ...given, set: compileSet(compiling, given.set, [...path, field], rules.readByStates) };
  return {
    ...state,
    timers: timers && Object.fromEntries(compiledTimers),
    enter: statements(enter, 'enter'),
    exit: statements(exit, 'exit'),
    children: children && {
      ...children,
      each:
        children.each === undefined
          ? undefined
          : expressions.items(children.each, [...path, 'children', 'each']),
      data: expressions.childData(
        children.data,
        [...path, 'children', 'data'],
        children.each !== undefined,
      ) as ChildrenDefinition['data'],
    },
    states: states && compileStates(compiling, states, path),
  };
}

function compileRow(compiling: Compiling, row: FileRow, path: Path): TransitionDefinition {
  const read = { byGuard: new Set<string>(), bySet: new Set<string>() };
  const guard =
    row.guard === undefined
      ? undefined
      : compiling.expressions.guard(row.guard, [...path, 'guard'], read.byGuard);
  const set = compileSet(compiling, row.set, path, read.bySet);
  for (const event of listOf(row.event)) compiling.rules.noteRead(event, read);
  return { ...row, guard, set };
}

function compileSet(
  { expressions, rules }: Compiling,
  set: FileRow['set'],
  path: Path,
  payloadFields: Set<string>,
): Statements['set'] {
  rules.noteWritten(set);
  return expressions.assignments(set, [...path, 'set'], payloadFields) as Statements['set'];
}

function compileHook(
  { expressions, rules }: Compiling,
  fields: HookFields,
  sealed: string,
  path: Path,
): HookDefinition {
  const { url = '', method, body, when, save, onStatus, onSuccess } = fields;
  const values = urlValuesIn(url).map((source) => [source, expressions.request(source, [...path, 'url'])]);
  rules.noteWritten(save);
  const plan = {
    method,
    onStatus,
    onSuccess,
    values: values.length > 0 ? Object.fromEntries(values) : undefined,
    body: expressions.request(body, [...path, 'body']),
    when: when === undefined ? undefined : expressions.condition(when, [...path, 'when']),
    save: expressions.answer(save, [...path, 'save']),
  } as CallPlan;
  return plannedWebhook(
    { ...plan, sealed, isSigned: fields.secret !== undefined },
    { ...fields, onAnswer: mergeAnswerData },
  );
}

function labelsOf(fields: readonly string[], data: object): Record<string, string> {
  const values = Object.entries(data).filter(
    ([field, value]) => fields.includes(field) && typeof value !== 'object',
  );
  return Object.fromEntries(values.map(([field, value]) => [field, String(value)]));
}
