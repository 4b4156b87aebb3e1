import type { ASTNode, Environment, ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from '../../base/errors.js';
import { quote } from '../../base/text.js';
import { Refused } from '../../core/draft.js';
import { suggestion } from '../../core/suggest.js';
import { withinBudget } from './budget.js';
import { environmentFor, type Variable } from './environment.js';
import { checkCost, ExpressionFault, fieldsRead, metered, nodesIn, usesVariable } from './syntax-tree.js';
import { toCel, toJson } from './values.js';

const MAX_LENGTH = 2000;
const MAX_PARTS = 300;

/** For an expression that cannot be parsed. One that matches none was probably meant as text. */
const SYNTAX_ADVICE: readonly [RegExp, string][] = [
  [/^\s*\$?\{\{?\s*(data|payload|answer)\b/, 'Write it with no braces around it.'],
  [/[=!]==|\b(data|payload|answer)\b.*[^=!<>]=[^=]/, 'To compare, write == or !=.'],
  [/[-+<>=]\s*\d+(ms|[smhd])\b/, 'Write a duration as in duration("3d").'],
  [/\b(data|payload|answer)\b.*\b(and|or)\b|^not\b/i, 'Write &&, || and ! for "and", "or" and "not".'],
  [
    /\b(data|payload|answer)\b|[(['"]/,
    'If it holds a comma, a colon or braces, YAML needs quotes around all of it.',
  ],
];

/** What other tools call our variables. */
const USUAL_NAMES = new Map<string, Variable[]>([
  ...['response', 'result', 'res', 'body'].map((name): [string, Variable[]] => [name, ['answer', 'payload']]),
  ['event', ['payload']],
  ['input', ['payload']],
  ['context', ['data']],
]);

/** The variables as JSON. `now` is in milliseconds. */
export type Scope = Partial<Record<Variable, unknown>>;

/** A CEL expression that has been checked. */
export class Expression {
  readonly tree: ASTNode;
  /** CEL's name for what it gives. `dyn` if only the data can tell. */
  readonly type: string;
  readonly #variables: readonly Variable[];
  readonly #environment: Environment;
  #program: ParseResult | undefined;

  /** Throws an `ExpressionFault`. */
  constructor(
    readonly source: string,
    variables: readonly Variable[],
  ) {
    this.#environment = environmentFor(variables);
    const parsed = parse(this.#environment, source);
    this.tree = parsed.ast;
    checkCost(this.tree);
    let checked = parsed.check();
    // Metered, its branches may differ in type, as in `ok ? 1 : null`.
    if (Object(checked.error).code === 'incompatible_ternary_branches') checked = this.program.check();
    if (!checked.valid) throw faultFrom(checked.error, source, variables);
    this.type = checked.type ?? 'dyn';
    this.#variables = variables.filter((name) => usesVariable(this.tree, name));
  }

  fieldsRead(variable: 'data' | 'payload'): string[] {
    return fieldsRead(this.tree, variable);
  }

  /** Gives JSON, or throws a `Refused`. Evaluations with the same `owner` share a budget. */
  evaluate(scope: Scope, owner: object): unknown {
    try {
      const variables = new Map(this.#variables.map((name) => [name, variableFrom(name, scope[name])]));
      return toJson(withinBudget(owner, () => this.program(variables)));
    } catch (error) {
      throw this.failure(summaryOf(error));
    }
  }

  failure(why: string): Refused {
    return new Refused(
      'expression-failed',
      `The expression ${quote(this.source)} failed: ${why.replace(/\.?$/, '.')}`,
    );
  }

  private get program(): ParseResult {
    this.#program ??= this.#environment.parse(metered(this.tree));
    return this.#program;
  }
}

function variableFrom(name: Variable, value: unknown): unknown {
  if (name === 'now') return new Date(value as number);
  if (name === 'index') return BigInt(value as number);
  return toCel(name === 'payload' ? (value ?? {}) : value);
}

function parse(environment: Environment, source: string): ParseResult {
  if (source.trim() === '') throw new ExpressionFault(`is empty. ${textAdvice('')}`);
  if (source.length > MAX_LENGTH)
    throw new ExpressionFault(`an expression may have ${MAX_LENGTH} characters, and no more`);
  let parsed: ParseResult;
  try {
    parsed = environment.parse(source);
  } catch (error) {
    const advice = SYNTAX_ADVICE.find(([pattern]) => pattern.test(source))?.[1] ?? textAdvice(source);
    throw new ExpressionFault(
      `${quote(source)} is not an expression: ${summaryOf(error)}. ${advice}`,
      offsetOf(error),
    );
  }
  if (nodesIn(parsed.ast).length > MAX_PARTS)
    throw new ExpressionFault(`an expression may have ${MAX_PARTS} parts, and no more`);
  return parsed;
}

function faultFrom(error: unknown, source: string, variables: readonly Variable[]): ExpressionFault {
  const summary = summaryOf(error);
  const [, name] = /^Unknown variable: (.*)/.exec(summary) ?? [];
  if (name === undefined)
    return new ExpressionFault(`${quote(source)} cannot work: ${summary}`, offsetOf(error));
  const meant = USUAL_NAMES.get(name)?.find((each) => variables.includes(each));
  const hint = meant
    ? `; did you mean ${quote(meant)}?`
    : name === 'Math'
      ? '; to round, write round(x).'
      : suggestion(name, variables);
  const advice =
    /^[\w\s@/-]+$/.test(source) && !hint ? ` A field is data.${name}. ${textAdvice(source)}` : '';
  return new ExpressionFault(
    `${quote(name)} is not known here, where there are ${variables.join(', ')}${hint || '.'}${advice}`,
    offsetOf(error),
  );
}

function textAdvice(source: string): string {
  return `This is an expression, so text needs quotes of its own, as in "'${source.slice(0, 40)}'".`;
}

/** The library's `message` also draws the expression, on several lines. */
function summaryOf(error: unknown): string {
  return String(Object(error).summary ?? messageOf(error))
    .replaceAll('google.protobuf.', '')
    .replace(/dyn<(\w+)>/g, '$1');
}

function offsetOf(error: unknown): number {
  return Object(error).range?.start ?? 0;
}
