import { describe, expect, test } from 'vitest';
import { parseTime } from '../../../src/base/time.js';
import { start, step } from '../../../src/index.js';
import { faultsIn, machineIn, started } from '../../support/machines/charts.js';

const setting = (expression: string, more = '') =>
  `initial: a\nstates: { a: }\n${more}transitions:\n  - { from: a, event: go, set: { result: ${JSON.stringify(expression)} } }`;

function evaluate(expression: string, data = {}) {
  const machine = machineIn(setting(expression));
  const first: any = start(machine, { id: 'one', data }, 0);
  const result: any = step(machine, first.snapshot, 'go', Date.UTC(2030, 0, 1));
  return result.ok ? result.snapshot.data.result : `${result.code}: ${result.message}`;
}

const DATA = {
  n: 2,
  price: 19.99,
  list: [1, 'b', null],
  due: '2030-01-02',
  constructor: 'plain',
  lines: [{ n: 1 }, { n: 5 }],
};

test.each<[string, unknown]>([
  ['data.n + 1', 3],
  ['7 / data.n', 3.5],
  ['data.n % 2 == 0 && data.n != "2" && data.n != null', true],
  ['round(data.price * 100)', 1999],
  ['[round(1.005, 2), round(-2.5), round(1.005 * 100.0)]', [1.01, -3, 101]],
  ['data.list[data.n - 1]', 'b'],
  ['data.list + [id]', [1, 'b', null, 'one']],
  ['data.n > 1 ? "many" : null', 'many'],
  ['data.?coupon.orValue("none")', 'none'],
  ['has(data.coupon) || "n" in data', true],
  ['data.constructor + "😀" + string(0.0000000001234 > 0.0)', 'plain😀true'],
  ['{"lines": data.lines.filter(line, line.n > 1).map(line, line.n * 2)}', { lines: [10] }],
  ['now + duration("3d 12h")', '2030-01-04T12:00:00.000Z'],
  ['[now < data.due, timestamp(data.due) - now, now.getFullYear()]', [true, '1d', 2030]],
  ['"a,b".split(",").join(" and ")', 'a and b'],
  ['active', ['a']],
  ['-(1 + 2) * 3', -9],
])('%s gives its value as JSON', (expression, expected) => {
  expect(evaluate(expression, DATA)).toEqual(expected);
});

test.each([
  ['data.missing + 1', /No such key: missing/],
  ['data.due > 5', /no such overload: string > int/],
  ['data.n / 0', /not a finite number/],
  ['9007199254740993', /too large to be kept exactly/],
  ['timestamp("01/02/2030")', /a time with its zone/],
  ['data.?coupon', /orValue/],
])('%s fails, and is named', (expression, cause) => {
  const said = evaluate(expression, DATA);
  expect(said).toContain(`expression-failed: The expression ${JSON.stringify(expression)} failed`);
  expect(said).toMatch(cause);
});

describe('the cost of an expression is bounded', () => {
  const large = { list: Array.from({ length: 10_000 }, (_, index) => index), text: 'x'.repeat(100_000) };

  test.each([
    'data.list.map(x, data.list)',
    'data.list.all(x, x in data.list)',
    'data.list.exists(x, data.text.contains(string(x))) || true',
    `[data.text]${'.map(x, x + x)'.repeat(30)}`,
    `data.text${'.split("").join("0123456789")'.repeat(10)}`,
  ])('%s is stopped', (expression) => {
    expect(evaluate(expression, large)).toMatch(/needs more work than one event may take/);
  });

  test('one pass over a long list is not', () => {
    expect(evaluate('size(data.list.filter(x, x % 2 == 0))', large)).toBe(5000);
  });

  test.each([
    ['data.a.all(x, data.a.all(y, x == y))', /a loop inside a loop/],
    ['data.a.matches("(a+)+$")', /"matches" is not a function here/],
    ['cel.bind(x, data.a, x + x)', /"bind" is not a function here/],
    ['data.a.join(data.b)', /join takes a separator in quotes/],
    [`1${' + 1'.repeat(200)}`, /300 parts/],
  ])('%s is refused when it is defined', (expression, cause) => {
    expect(faultsIn(setting(expression))).toEqual([expect.stringMatching(cause)]);
  });
});

test('a faulty expression has the line and column of its fault, and advice', () => {
  const rows = [
    'guard: data.n > 1 && dta.m',
    'guard: data.n = 1',
    'guard: data.n and data.m',
    'guard: 1 + 1',
    'set: { currency: usd }',
    'set: { note: hello there }',
    'set: { note: "" }',
    'guard: data.card == "1"',
    'guard: answer.ok',
  ].map((field, index) => `  - { from: a, event: e${index}, to: a, ${field} }`);
  expect(
    faultsIn(['initial: a', 'secrets: card', 'states: { a: }', 'transitions:', ...rows].join('\n')),
  ).toEqual([
    expect.stringMatching(/^5:55 "dta" is not known here, .*did you mean "data"/),
    expect.stringMatching(/^6:48 .*To compare, write ==/),
    expect.stringMatching(/^7:48 .*Write &&/),
    '8:41 "1 + 1" has to give true or false, and gives a number',
    expect.stringMatching(/^9:51 "usd" is not known.*text needs quotes of its own, as in "'usd'"/),
    expect.stringMatching(/^10:\d+ .*"'hello there'"/),
    expect.stringMatching(/^11:\d+ is empty/),
    expect.stringMatching(/^12:41 "card" is a secret/),
    expect.stringMatching(/^13:41 "answer" is not known here/),
  ]);
});

test('defaults keep their types, fill in only what is missing, and are never ambiguous', async () => {
  const yaml = (data: string) => `initial: a\ndata: ${data}\nstates: { a: }\ntransitions: []`;
  const { instance } = await started(
    yaml(
      '{ n: 1.50, zip: "007", on: false, none: null, at: 2030-01-01, deep: { list: [1, a, ~] }, given: 1 }',
    ),
    { given: 2 },
  );
  expect(instance.data).toEqual({
    n: 1.5,
    zip: '007',
    on: false,
    none: null,
    at: '2030-01-01',
    deep: { list: [1, 'a', null] },
    given: 2,
  });
  expect(faultsIn(yaml('{ zip: 007, id: 12345678901234567890 }'))).toEqual([
    expect.stringMatching(/^2:14 007 could be text or a number/),
    expect.stringMatching(/cannot be kept exactly/),
  ]);
});

test('a time is read as people write it, unless it could mean several', () => {
  const noon = Date.UTC(2030, 0, 31, 12);
  for (const text of [
    '2030-01-31T12:00:00Z',
    ' 2030-01-31 12:00z',
    '2030/01/31 14:00:00.000 +0200',
    '2030-01-31 12:00:00 UTC',
    '2030-01-31T07:00-05',
  ])
    expect(parseTime(text), text).toBe(noon);
  expect(parseTime('2030-01-31')).toBe(Date.UTC(2030, 0, 31));
  for (const text of ['2030-01-31T12:00:00', '01/02/2030', '2030-02-30', '2030-01-31T25:00Z', 'tomorrow', ''])
    expect(parseTime(text), text).toBeUndefined();
});
