import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskSealed, Secrets } from '../../src/base/secrets.js';

const [old, next] = [randomBytes(32), randomBytes(32)];

test('any secret survives sealing and rotation, and is masked in between', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), (secret) => {
      const document = JSON.stringify({ password: new Secrets([old]).seal(secret) });
      expect(maskSealed(document)).toBe('{"password":"******"}');
      const rotated = JSON.parse(new Secrets([next, old]).reseal(document));
      expect(new Secrets([next]).open(rotated.password)).toBe(secret);
    }),
    { seed: 7 },
  );
});

test('a sealed secret that was altered does not open', () => {
  const secrets = new Secrets([old]);
  const sealed = secrets.seal('hunter2');
  const altered = `${sealed.slice(0, 30)}${sealed[30] === 'A' ? 'B' : 'A'}${sealed.slice(31)}`;
  expect(() => secrets.open(altered)).toThrow(/damaged/);
});
