import type { JobSpec } from '../spec.js';
import type { Block, Blocks, Sink } from './lines.js';
import type { Order } from './sort.js';

/** Runs a user's command over some lines. */
export type Run = (command: string, input: Blocks, output: Sink) => Promise<void>;
export type Stage = (input: Blocks, output: Sink, run: Run) => Promise<void>;

/** What a job does to its records. Between the stages a record is one line, in a form that only they know. */
export interface Stages {
  readonly map: Stage;
  readonly combine: Stage | undefined;
  readonly reduce: Stage;
  readonly order: Order;
  /** Records as they stand in the job's output. */
  toText(records: Block): Block;
}

/** FNV-1a of the key, which is the line up to its first tab. */
function partitionOf(line: string, partitions: number): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < line.length; at++) {
    const byte = line.charCodeAt(at);
    if (byte === 0x09) break;
    hash = Math.imul(hash ^ byte, 0x01000193);
  }
  // The low bits of this hash depend on too few of the input's.
  return ((hash ^ (hash >>> 15)) >>> 0) % partitions;
}

const unchanged = (text: string): string => text;

export const LINE_ORDER: Order = { partitionOf, toSortable: unchanged, fromSortable: unchanged };

/** Lines pass from command to command as they are. */
export function lineStages({ mapper, combiner, reducer }: JobSpec): Stages {
  const stageOf =
    (command: string): Stage =>
    (input, output, run) =>
      run(command, input, output);
  return {
    map: stageOf(mapper),
    combine: combiner === undefined ? undefined : stageOf(combiner),
    reduce: stageOf(reducer),
    order: LINE_ORDER,
    toText: unchanged,
  };
}
