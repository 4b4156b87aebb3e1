import { MAX_MAPS } from '../limits.js';
import type { Rules } from '../streaming/rules.js';
import { listInput } from './input-files.js';
import type { InputFile, Piece } from './input-reader.js';

const MB = 1024 * 1024;
const BYTES_PER_MAP = 64 * MB;
const HADOOP_BLOCK_BYTES = 128 * MB;
/** Hadoop lets a file's last split be this much longer, rather than leave a sliver. */
const SPLIT_SLOP = 1.1;

export interface Plan {
  readonly format: 1;
  readonly maps: number;
  readonly files: readonly InputFile[];
  /** With this, each file is cut on its own, as in Hadoop, where mappers count on getting a small file whole. */
  readonly splitBytes?: number;
}

const totalOf = (files: readonly InputFile[]): number => files.reduce((sum, { size }) => sum + size, 0);

function splitsOf(files: readonly InputFile[], splitBytes: number): Piece[] {
  return files.flatMap((file) => {
    const cuts = file.coding === 'plain' ? Math.max(0, Math.ceil(file.size / splitBytes - SPLIT_SLOP)) : 0;
    return Array.from({ length: cuts + 1 }, (_, index) => ({
      ...file,
      start: index * splitBytes,
      end: index === cuts ? file.size : (index + 1) * splitBytes,
    }));
  });
}

export async function makePlan(
  inputs: readonly string[],
  asked: number | null,
  hadoop?: Rules,
): Promise<Plan> {
  const files = await listInput(inputs);
  const total = totalOf(files);
  if (!hadoop)
    return { format: 1, maps: Math.min(asked ?? Math.ceil(total / BYTES_PER_MAP), total, MAX_MAPS), files };
  // A record of XML may lie across any line end.
  const least = hadoop.input.format === 'xml' ? total : hadoop.minSplitBytes;
  const splitBytes = Math.max(1, least, Math.min(Math.ceil(total / (asked ?? 1)), HADOOP_BLOCK_BYTES));
  return { format: 1, maps: Math.min(splitsOf(files, splitBytes).length, MAX_MAPS), files, splitBytes };
}

/** Where share number `share` begins, when `total` is cut into one for each map. */
const boundary = (total: number, share: number, maps: number): number =>
  Number((BigInt(total) * BigInt(share)) / BigInt(maps));

/** The files, end to end, are cut into equal shares. */
function shareOf({ files, maps }: Plan, index: number): Piece[] {
  const total = totalOf(files);
  const [from, to] = [boundary(total, index, maps), boundary(total, index + 1, maps)];
  const pieces: Piece[] = [];
  let offset = 0;
  for (const file of files) {
    const [start, end] = [Math.max(from - offset, 0), Math.min(to - offset, file.size)];
    offset += file.size;
    if (start >= end) continue;
    if (file.coding === 'plain') pieces.push({ ...file, start, end });
    else if (start === 0) pieces.push({ ...file, start, end: file.size });
  }
  return pieces;
}

/** What one map reads. */
export function piecesOf(plan: Plan, index: number): Piece[] {
  if (plan.splitBytes === undefined) return shareOf(plan, index);
  const splits = splitsOf(plan.files, plan.splitBytes);
  return splits.slice(
    boundary(splits.length, index, plan.maps),
    boundary(splits.length, index + 1, plan.maps),
  );
}
