import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MASK, maskSealed, Secrets } from '../../../src/base/secrets.js';
import { applyPatch, type Patch } from '../../../src/products/ironic/api/json-patch.js';
import { restoreMasked, sealFields, sealPatch } from '../../../src/products/ironic/api/sealing.js';

const SEEDED = { seed: 5, numRuns: 300 };
const secrets = new Secrets([randomBytes(32)]);

function refuse(fault: string): never {
  throw new RangeError(fault);
}

const key = fc.constantFrom('a', 'b', '0', '1', '-', 'a/b', '~', 'length', 'constructor');
const pointer = (keys: string[]) =>
  keys.map((each) => `/${each.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
const { value } = fc.letrec<{ value: unknown }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.nat(9),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
  ),
}));
const document = fc.dictionary(key, value, { noNullPrototype: true });
const operation = fc.record({
  op: fc.constantFrom('add', 'replace', 'remove'),
  path: fc.array(key, { minLength: 1, maxLength: 3 }).map(pointer),
  value,
});

test('any patch gives plain JSON or a refusal, and changes neither of its inputs', () => {
  fc.assert(
    fc.property(document, fc.array(operation, { maxLength: 3 }), (before, patch) => {
      const inputs = JSON.stringify([before, patch]);
      try {
        const after = applyPatch(before, patch as Patch, refuse);
        expect(JSON.parse(JSON.stringify(after))).toEqual(after);
      } catch (error) {
        expect(error).toBeInstanceOf(RangeError);
      }
      expect(JSON.stringify([before, patch])).toBe(inputs);
    }),
    SEEDED,
  );
});

test('an item added to a list lands at its index, and removing it restores the list', () => {
  fc.assert(
    fc.property(fc.array(value, { maxLength: 4 }), fc.nat(), value, (list, place, item) => {
      const index = place % (list.length + 1);
      const added = applyPatch({ list }, [{ op: 'add', path: `/list/${index}`, value: item }], refuse);
      expect(added.list).toEqual([...list.slice(0, index), item, ...list.slice(index)]);
      expect(applyPatch(added, [{ op: 'remove', path: `/list/${index}` }], refuse)).toEqual({ list });
    }),
    SEEDED,
  );
});

test('a secret is sealed wherever a patch splits its keys between the path and the value', () => {
  const around = fc.array(fc.constantFrom('a', 'b/c'), { maxLength: 2 });
  const secretKey = fc.constantFrom('redfish_password', 'Auth_Token', 'configdrive', 'client_secret');
  fc.assert(
    fc.property(around, secretKey, around, fc.nat(), (above, name, below, cut) => {
      const keys = ['driver_info', ...above, name, ...below];
      const split = 1 + (cut % keys.length);
      const nested = keys
        .slice(split)
        .reduceRight<unknown>((inner, each) => ({ [each]: inner }), 'open sesame');
      const patch: Patch = [{ op: 'add', path: pointer(keys.slice(0, split)), value: nested }];
      const sealed = JSON.stringify(sealPatch(secrets, patch, ['driver_info']));
      expect(sealed).not.toContain('sesame');
      expect(maskSealed(sealed)).toContain(MASK);
    }),
    SEEDED,
  );
});

test('writing back what was shown keeps every secret as it was', () => {
  const fields = ['driver_info'];
  const info = {
    user: 'root',
    password: 1234,
    iso: 'https://me:pw@images.example/a.iso',
    more: [{ token: 't' }],
  };
  const stored = sealFields(secrets, { driver_info: info }, fields);
  const shown = JSON.parse(maskSealed(JSON.stringify(stored)));
  expect(shown.driver_info).toEqual({ user: 'root', password: MASK, iso: MASK, more: [{ token: MASK }] });
  expect(restoreMasked(sealFields(secrets, shown, fields), stored, fields, refuse)).toEqual(stored);
});
