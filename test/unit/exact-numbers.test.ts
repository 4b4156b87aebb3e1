import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inexactNumberIn, parseUnrounded } from '../../src/base/json.js';
import { dataOf } from '../../src/cli/machines/data.js';
import { createClient } from '../../src/client/index.js';
import { readDocument } from '../../src/products/ironic/cli/import/sources/document.js';
import { packConfigdrive } from '../../src/products/ironic/iso/configdrive.js';

const faultIn = (text: string) => inexactNumberIn(parseUnrounded(text));

test.each([
  '9007199254740993',
  '-9007199254740993',
  '0.10000000000000001',
  '1e999',
  '1e-999',
  '123456789.123456789',
])('%s is refused with its path', (number) =>
  expect(faultIn(`{"a": ["${number}", {"b": ${number}}]}`)).toMatch(/^a\.1\.b: .*as text/),
);

test.each(['9007199254740992', '0.1', '1.50', '1E3', '1e21', '-0.0', '100000000000000000000000', '5e-324'])(
  '%s is kept',
  (number) => expect(parseUnrounded(`[${number}]`)).toEqual([Number(number)]),
);

test('whatever JavaScript writes is read back, and a whole number passes only if it comes back the same', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.bigInt({ min: 0n, max: 10n ** 20n }), (value, whole) => {
      const text = JSON.stringify(value);
      expect([faultIn(text), parseUnrounded(text)]).toEqual([undefined, JSON.parse(text)]);
      expect(faultIn(String(whole)) === undefined).toBe(String(Number(whole)) === String(whole));
    }),
    { seed: 13, numRuns: 300 },
  );
});

test('the command line, the client, an import and a configdrive refuse one too', async () => {
  const json = '{"id": 9007199254740993}';
  await expect(dataOf({ data: json })).rejects.toThrow('id: this number');
  await expect(dataOf({ set: [['ids', '[9007199254740993]']] })).rejects.toThrow('ids.0: this number');
  expect(await dataOf({ set: [['id', '9007199254740993']] })).toEqual({ id: '9007199254740993' });
  const orders = createClient({ url: 'http://localhost:1' }).machine('order');
  await expect(orders.create({ data: { amount: Number.NaN } })).rejects.toThrow('NaN at data.amount');
  expect(() => readDocument(`nodes:\n  - extra: ${json}`)).toThrow('Line 2, nodes.extra.id: this number');
  expect(() => packConfigdrive(`{"meta_data": ${json}}`, { uuid: 'u', name: null })).toThrow('meta_data.id');
});
