import { count } from '../../kit/cli/output.js';
import type { Survey } from './survey.js';

/** What `--json` prints of an export. */
export function factsOf({ manifest, end, instances }: Survey): object {
  return {
    at: new Date(end.at).toISOString(),
    isExact: end.isExact,
    instances,
    changes: end.counts.change,
    keyIds: manifest.keyIds,
  };
}

export function contentsOf({ end, instances }: Survey): string {
  return `${count(instances, 'instance')} and ${count(end.counts.change, 'change')}, as of ${new Date(end.at).toISOString()}`;
}

export function caveatsOf({ end }: Survey): string[] {
  return end.isExact
    ? []
    : ['It is inexact: it was taken live, and lacks the events that were in a queue or came during it.'];
}

export function keysOf({ manifest: { keyIds } }: Survey): string[] {
  if (keyIds.length === 0) return [];
  return [
    `Its secrets are sealed with the key ${keyIds.join(' and ')}, which is not in the file. A restore needs it.`,
  ];
}
