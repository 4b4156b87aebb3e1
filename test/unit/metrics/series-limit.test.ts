import { expect, test } from 'vitest';
import { seriesLimit } from '../../../src/features/metrics/series-limit.js';

test('label sets past the limit share one series, and earlier ones keep their own', () => {
  const limited = seriesLimit(2);
  expect(limited('a', 'x')).toEqual(['a', 'x']);
  expect(limited('a', 'y')).toEqual(['a', 'y']);
  expect(limited('b', 'x')).toEqual(['(other)', '(other)']);
  expect(limited('a', 'x')).toEqual(['a', 'x']);
});
