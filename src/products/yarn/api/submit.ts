import { isDeepStrictEqual } from 'node:util';
import { type ApiContext, callerOf, Problem, StillPending } from '../../../kit/index.js';
import { MAX_SUBMISSION_BYTES } from '../limits.js';
import type { AppData } from '../machines/rm-app-actions.js';
import type { PrivateSpec } from '../spec.js';
import type { Size } from '../work.js';
import type { Cluster } from './cluster.js';
import { hasCode } from './errors.js';

/** An application or a job, as either route understands it. */
export interface Submission extends Pick<AppData, 'name' | 'type' | 'queue' | 'tags' | 'spec'>, PrivateSpec {
  readonly id: string | undefined;
  readonly size: Size;
  readonly maxAttempts?: number;
  readonly failureWindow: number;
}

const COMPARED = ['name', 'type', 'queue', 'tags', 'spec', 'needs', 'maxAttempts', 'failureWindow'] as const;

/** Gives the application's id. As in Hadoop, sending the same submission again under its id does nothing. */
export async function submit(cluster: Cluster, c: ApiContext, submission: Submission): Promise<string> {
  const { id: givenId, size, environment, resources, maxAttempts = Infinity, ...rest } = submission;
  const bytes = Buffer.byteLength(JSON.stringify(submission));
  if (bytes > MAX_SUBMISSION_BYTES) {
    const detail = `The submission is ${bytes} bytes, over the limit of ${MAX_SUBMISSION_BYTES}. Give large files by URL.`;
    throw new Problem(413, 'too-large', detail);
  }

  const caller = callerOf(c);
  await cluster.scheduler();
  const id = givenId ?? (await cluster.newAppId(caller));
  const data = {
    ...rest,
    user: caller.by,
    needs: { ...size, resources: resources.length },
    maxAttempts: Math.min(maxAttempts, cluster.settings.maxAppAttempts),
    sealed: JSON.stringify({ environment, resources }),
  };
  try {
    await cluster.apps.create({ id, data }, caller);
  } catch (error) {
    if (error instanceof StillPending) return id;
    if (!hasCode(error, 'exists')) throw error;
    const earlier = await cluster.apps.get(id);
    const isRepeat =
      COMPARED.every((field) => isDeepStrictEqual(earlier.data[field], data[field])) &&
      cluster.services.secrets.open(earlier.data.sealed) === data.sealed;
    if (!isRepeat)
      throw new Problem(409, 'exists', `${id} is another application. Ask new-application for an id.`);
  }
  return id;
}
