import { expect, test } from 'vitest';
import { compile } from '../../support/machines/compiler.js';

test("a route's declaration types its handler", () => {
  expect(compile('test/support/machines/route-type-checks.ts')).toEqual({ stdout: '', status: 0 });
});
