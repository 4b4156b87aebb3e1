import { expect, test } from 'vitest';
import { dataOf } from '../../../src/cli/machines/data.js';
import { connectionFromEnv } from '../../../src/client/connection.js';
import { table } from '../../../src/kit/cli/output.js';

test("a table lines up wide characters, and users' text cannot steer the terminal", () => {
  expect(
    table(
      ['id', 'state'],
      [
        ['等待', null],
        ['a\nb', '\x1b[2J'],
      ],
    ).split('\n'),
  ).toEqual(['ID    STATE', '等待  -', 'a\\nb  \\u001b[2J']);
});

test.each([
  ['a family joined into one emoji', '👨‍👩‍👧', 2],
  ['a heart shown as an emoji', '❤️', 2],
  ['a flag', '🇵🇱', 2],
  ['Hangul as separate letters', '한'.normalize('NFD'), 2],
  ['a zero-width space', 'a\u200bb', 2],
  ['a combining accent', 'e\u0301', 1],
])('a table knows the width of %s', (_, text, width) => {
  expect(
    table(
      [],
      [
        [text, 'x'],
        ['abc', 'y'],
      ],
    ),
  ).toBe(`${text}${' '.repeat(5 - width)}x\nabc  y`);
});

test('--set keeps as text what only looks like a number', async () => {
  const values = ['120', '12.50', 'true', '[1]', '"5"', '007', '1e10', '12345678901234567890', 'a b'];
  expect(Object.values((await dataOf({ set: values.map((value, index) => [`f${index}`, value]) }))!)).toEqual(
    [120, 12.5, true, [1], '5', '007', '1e10', '12345678901234567890', 'a b'],
  );
});

test('the address is taken as people type it, and never shows its password', () => {
  const urlOf = (STATEHOUSE_URL: string) => connectionFromEnv({ STATEHOUSE_URL }).url;
  expect(urlOf(' localhost:8000/ ')).toBe('http://localhost:8000');
  expect(urlOf('HTTPS://kim:secret@example.com/base//')).toBe('https://example.com/base');
  expect(() => urlOf('example.com')).toThrow(/http or https URL/);
  expect(() => connectionFromEnv({ STATEHOUSE_USER: 'kim' })).toThrow(/STATEHOUSE_PASSWORD/);
});
