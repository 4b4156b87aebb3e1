import { Environment } from '@marcbachmann/cel-js';
import { Duration } from '@marcbachmann/cel-js/evaluator';
import { DURATION_HINT, parseDuration } from '../../base/duration.js';
import { parseTime, TIME_HINT } from '../../base/time.js';
import { charge, chargeLoop } from './budget.js';

const TIMESTAMP = 'google.protobuf.Timestamp';

const VARIABLE_TYPES = {
  id: 'string',
  data: 'map',
  payload: 'map',
  now: TIMESTAMP,
  active: 'list<string>',
  runId: 'string',
  answer: 'dyn',
  item: 'dyn',
  index: 'int',
} as const;
export type Variable = keyof typeof VARIABLE_TYPES;

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};

const COMPARISONS: Readonly<Record<string, (a: Date, b: Date) => boolean>> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

const environments = new Map<string, Environment>();
let shared: Environment | undefined;

/** CEL with these variables. Making one is slow, so each is kept. */
export function environmentFor(variables: readonly Variable[]): Environment {
  let environment = environments.get(variables.join());
  if (environment) return environment;
  shared ??= withOurFunctions();
  environment = shared.clone();
  for (const name of variables) environment.registerVariable(name, VARIABLE_TYPES[name]);
  environments.set(variables.join(), environment);
  return environment;
}

/** JSON has one kind of number, and times as text, so CEL's types have to mix more freely than they do by default. */
function withOurFunctions(): Environment {
  const environment = new Environment({
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
    limits: { maxAstNodes: 2000 },
  });
  for (const [sign, apply] of Object.entries(ARITHMETIC)) {
    for (const operands of [
      `double ${sign} int`,
      `int ${sign} double`,
      ...(sign === '%' ? ['double % double'] : []),
    ])
      environment.registerOperator(`${operands}: double`, (a, b) => apply(Number(a), Number(b)));
  }
  for (const [sign, compare] of Object.entries(COMPARISONS)) {
    for (const operands of [`${TIMESTAMP} ${sign} string`, `string ${sign} ${TIMESTAMP}`])
      environment.registerOperator(operands, (a, b) => compare(toTime(a), toTime(b)));
  }
  return environment
    .registerFunction('round(dyn): int', (value) => BigInt(rounded(value, 0)))
    .registerFunction('round(dyn, int): double', (value, digits) => rounded(value, Number(digits)))
    .registerFunction(`string(${TIMESTAMP}): string`, (time: Date) => time.toISOString())
    .registerFunction(`_timestamp(dyn): ${TIMESTAMP}`, toTime)
    .registerFunction('_duration(dyn): google.protobuf.Duration', toDuration)
    .registerFunction('_charge(dyn): dyn', charge)
    .registerFunction('_chargeLoop(dyn, int): dyn', chargeLoop)
    .registerFunction('_index(dyn): dyn', (key) => (Number.isInteger(key) ? BigInt(key) : key));
}

/** Halves go away from zero. 1.005 is a little less in binary, so it is first read as the decimal that was meant. */
function rounded(value: unknown, digits: number): number {
  if (typeof value === 'bigint' || Number.isInteger(value)) return Number(value);
  if (typeof value !== 'number' || !Number.isFinite(value)) throw new Error('round needs a number');
  const scale = 10 ** digits;
  return (Math.sign(value) * Math.round(Number((Math.abs(value) * scale).toPrecision(15)))) / scale;
}

/** A number is seconds since 1970, as in CEL. */
function toTime(value: unknown): Date {
  if (value instanceof Date) return value;
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  const time = new Date(
    (isNumber ? Number(value) * 1000 : typeof value === 'string' ? parseTime(value) : undefined) ??
      Number.NaN,
  );
  if (!(time.getUTCFullYear() <= 9999))
    throw new Error(`a timestamp has to be ${TIME_HINT}, or seconds since 1970`);
  return time;
}

/** As everywhere else in a machine, so `3d` works too. */
function toDuration(value: unknown): Duration {
  const ms = typeof value === 'string' ? parseDuration(value) : undefined;
  if (ms === undefined) throw new Error(`duration needs ${DURATION_HINT}`);
  return new Duration(BigInt(Math.floor(ms / 1000)), (ms % 1000) * 1_000_000);
}
