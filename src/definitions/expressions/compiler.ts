import type { Fault } from '../../base/faults.js';
import { quote } from '../../base/text.js';
import { parseTime, TIME_HINT } from '../../base/time.js';
import {
  activeStates,
  type HookContext,
  type InvariantView,
  type Machine,
  type StepView,
} from '../../core/index.js';
import { suggestion } from '../../core/suggest.js';
import { mapLeaves } from '../../core/template.js';
import type { Variable } from './environment.js';
import { Expression, type Scope } from './expression.js';
import { ExpressionFault, fieldOf, fieldsRead } from './syntax-tree.js';

type Path = Fault['path'];
type Compiled<Given extends unknown[], Value = unknown> = ((...given: Given) => Value) & {
  readonly source: string;
};

const IN_STEP: readonly Variable[] = ['id', 'data', 'payload', 'now', 'active'];
const IN_TIMER: readonly Variable[] = ['id', 'data', 'now'];
const IN_CHILDREN: readonly Variable[] = ['id', 'data', 'now', 'active'];
const IN_HOOK: readonly Variable[] = ['id', 'data', 'payload', 'now', 'runId'];

/** Before this, a number of milliseconds is far more likely one of seconds. */
const EARLIEST_MS = 1e11;

/** Turns the expressions of one machine file into the functions that a machine in code would have. */
export class ExpressionCompiler {
  readonly faults: Fault[] = [];
  /** The fields of the data that any expression reads, with "*" if one reads it whole, and where each is first read. */
  readonly dataFields = new Map<string, Path>();

  constructor(
    private readonly secrets: readonly string[],
    private readonly states: readonly string[],
    /** The machine, once it is built. */
    private readonly machine: () => Machine,
  ) {}

  /** `payloadFields` gets the fields of the event that it reads. */
  guard(source: string, path: Path, payloadFields: Set<string>): Compiled<[StepView], true | string> {
    const evaluate = this.inStep(source, path, payloadFields, 'bool');
    const reason = (event: string): string => `${quote(event)} is refused, since ${source} is not true.`;
    return withSource(source, (step) => evaluate(step) === true || reason(step.event.name));
  }

  invariant(source: string, path: Path): Compiled<[InvariantView], boolean> {
    const expression = this.check(source, path, IN_CHILDREN, { types: ['bool'] });
    return withSource(source, (view) => truthOf(expression, expression.evaluate(this.scopeOf(view), view)));
  }

  /** For a `set`. */
  assignments(template: unknown, path: Path, payloadFields: Set<string>): unknown {
    return this.template(template, path, (source, at) => this.inStep(source, at, payloadFields));
  }

  time(source: string, path: Path): Compiled<[Pick<StepView, 'id' | 'data' | 'now'>], number | null> {
    const expression = this.check(source, path, IN_TIMER, {
      types: ['google.protobuf.Timestamp', 'string', 'null', 'int', 'double'],
    });
    return withSource(source, (view) => {
      const value = expression.evaluate(view, view);
      const time = typeof value === 'string' ? parseTime(value) : value;
      if (time === null || (typeof time === 'number' && (typeof value === 'string' || time >= EARLIEST_MS)))
        return time;
      throw expression.failure(
        `it has to give ${TIME_HINT}, and gave ${quote(typeof value === 'string' ? value : JSON.stringify(value))}`,
      );
    });
  }

  items(source: string, path: Path): Compiled<[StepView], unknown[]> {
    const expression = this.check(source, path, IN_CHILDREN, { types: ['list'] });
    return withSource(source, (step) => {
      const items = expression.evaluate(this.scopeOf(step), step);
      if (!Array.isArray(items)) throw expression.failure('it has to give a list');
      return items;
    });
  }

  childData(template: unknown, path: Path, hasItems: boolean): unknown {
    return this.template(template, path, (source, at) => {
      const expression = this.check(source, at, hasItems ? [...IN_CHILDREN, 'item', 'index'] : IN_CHILDREN);
      return withSource(source, (step: StepView, item: unknown, index: number) =>
        expression.evaluate(Object.assign(this.scopeOf(step), { item, index }), step),
      );
    });
  }

  /** For a webhook's URL and body, which get the secrets that they name in the clear. */
  request(template: unknown, path: Path): unknown {
    return this.template(template, path, (source, at) => {
      const expression = this.check(source, at, IN_HOOK, { opensSecrets: true });
      const open = (hook: HookContext, variable: 'data' | 'payload', fields: unknown): unknown => {
        const named = expression
          .fieldsRead(variable)
          .filter((field) => this.secrets.includes(field) && Object(fields)[field] != null);
        const opened = named.map((field) => [field, hook.openSecret(Object(fields)[field])]);
        return named.length === 0 ? fields : { ...Object(fields), ...Object.fromEntries(opened) };
      };
      return withSource(source, (hook: HookContext) =>
        expression.evaluate(
          {
            ...scopeOfHook(hook),
            data: open(hook, 'data', hook.data),
            payload: open(hook, 'payload', hook.input),
          },
          hook,
        ),
      );
    });
  }

  condition(source: string, path: Path): Compiled<[HookContext], boolean> {
    const expression = this.check(source, path, IN_HOOK, { types: ['bool'] });
    return withSource(source, (hook) => truthOf(expression, expression.evaluate(scopeOfHook(hook), hook)));
  }

  /** For a webhook's `save`. */
  answer(template: unknown, path: Path): unknown {
    return this.template(template, path, (source, at) => {
      const expression = this.check(source, at, [...IN_HOOK, 'answer']);
      return withSource(source, (answer: unknown, hook: HookContext) =>
        expression.evaluate({ ...scopeOfHook(hook), answer }, hook),
      );
    });
  }

  private inStep(
    source: string,
    path: Path,
    payloadFields: Set<string>,
    type?: 'bool',
  ): Compiled<[StepView]> {
    const expression = this.check(source, path, IN_STEP, { types: type && [type] });
    const read = expression.fieldsRead('payload');
    for (const field of read) payloadFields.add(field);
    // The event's own value has been merged by now, and comparing that with itself is never what is meant.
    const compared = expression.fieldsRead('data').filter((field) => read.includes(field));
    return withSource(source, (step) => {
      const scope = this.scopeOf(step);
      if (compared.length > 0) scope.data = withFieldsOf(step.previousData, compared, step.data);
      const value = expression.evaluate(scope, step);
      return type ? truthOf(expression, value) : value;
    });
  }

  private scopeOf(step: InvariantView & { readonly payload?: unknown }): Scope {
    const { id, data, payload, now } = step;
    const machine = this.machine();
    return {
      id,
      data,
      payload,
      now,
      get active(): string[] {
        return activeStates(machine, step);
      },
    };
  }

  private template(template: unknown, path: Path, compile: (source: string, path: Path) => unknown): unknown {
    return mapLeaves(
      template,
      (leaf, at) => (typeof leaf === 'string' ? compile(leaf.trim(), at) : leaf),
      path,
    );
  }

  /** One with a fault is replaced, so that the rest of the machine can be checked. */
  private check(
    source: string,
    path: Path,
    variables: readonly Variable[],
    { types, opensSecrets }: { types?: readonly string[]; opensSecrets?: boolean } = {},
  ): Expression {
    try {
      const expression = new Expression(source, variables);
      const { type } = expression;
      if (types && type !== 'dyn' && !types.includes(type.replace(/<.*/, '')))
        throw new ExpressionFault(
          `${quote(source)} has to give ${plainType(String(types[0]))}, and gives ${plainType(type)}`,
        );
      this.checkStates(source);
      if (!opensSecrets) this.checkSecrets(expression, types === undefined);
      for (const field of expression.fieldsRead('data'))
        if (!this.dataFields.has(field)) this.dataFields.set(field, path);
      return expression;
    } catch (error) {
      if (!(error instanceof ExpressionFault)) throw error;
      this.faults.push({ path, message: error.message, offset: error.offset });
      return new Expression('null', []);
    }
  }

  /** A misspelt state is never active, which would switch off a guard or an invariant without a word. */
  private checkStates(source: string): void {
    for (const { 2: name = '', index } of source.matchAll(/(?<!\+\s*)(['"])([^'"\\]*)\1\s+in\s+active\b/g))
      if (!this.states.includes(name))
        throw new ExpressionFault(`${quote(name)} is not a state${suggestion(name, this.states)}`, index);
  }

  /** A step sees a secret encrypted, so any comparison with it would be false. */
  private checkSecrets({ tree }: Expression, mayCopy: boolean): void {
    for (const variable of ['data', 'payload']) {
      if (mayCopy && fieldOf(tree, variable) !== undefined) return;
      const secret = fieldsRead(tree, variable, { skipHas: true }).find((field) =>
        this.secrets.includes(field),
      );
      if (secret)
        throw new ExpressionFault(
          `${quote(secret)} is a secret, which only a webhook's URL and body can read. Here it can be copied whole, or tested with has()`,
        );
    }
  }
}

/** `now` is the run's start, so that a repeated call has the same body. */
function scopeOfHook({ id, data, input: payload, startedAt: now, runId }: HookContext): Scope {
  return { id, data, payload, now, runId };
}

function truthOf(expression: Expression, value: unknown): boolean {
  if (typeof value !== 'boolean') throw expression.failure('it has to give true or false');
  return value;
}

/** `data`, but with these fields as `earlier` has or lacks them. */
function withFieldsOf(earlier: object, fields: readonly string[], data: object): object {
  const picked = Object.entries(earlier).filter(([field]) => fields.includes(field));
  return Object.fromEntries([
    ...Object.entries(data).filter(([field]) => !fields.includes(field)),
    ...picked,
  ]);
}

function plainType(type: string): string {
  const name = type.replace(/google\.protobuf\.|<.*/g, '').toLowerCase();
  return (
    { bool: 'true or false', int: 'a number', double: 'a number', string: 'text', null: 'null' }[name] ??
    `a ${name}`
  );
}

function withSource<Given extends unknown[], Value>(
  source: string,
  run: (...given: Given) => Value,
): Compiled<Given, Value> {
  return Object.assign(run, { source });
}
