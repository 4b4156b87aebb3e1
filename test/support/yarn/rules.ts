import { jobBody } from '../../../src/products/yarn/api/job-body.js';
import type { JobSpec } from '../../../src/products/yarn/spec.js';

export const readJob = (properties: object, fields = {}) =>
  jobBody.safeParse({ input: '/in', output: '/out', mapper: 'cat', properties, ...fields });

/** What Hadoop's settings come to. */
export function rulesFor(properties: object = {}) {
  const { data, error } = readJob(properties);
  if (!data) throw error;
  return (data.submission.spec as JobSpec).hadoop!;
}
