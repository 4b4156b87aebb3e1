import { readFile } from 'node:fs/promises';
import { jobId, ordinalOf, type TaskRef, taskAttemptId, taskId } from '../ids.js';
import { type Assignment, attemptFile, isMissing, planFile } from './assignment.js';
import type { Block, ByteRange } from './lines.js';
import { writeFileOf } from './output-file.js';
import type { Reporter } from './reporter.js';
import { mergeRuns, type RunIndex, RunWriter } from './sort.js';
import { type Plan, piecesOf, readPiece } from './splits.js';
import { type Streaming, stream } from './streaming.js';

export interface Attempt extends Assignment {
  readonly task: TaskRef;
  readonly attempt: number;
  readonly reporter: Reporter;
}

const MB = 1024 * 1024;

/** The attempt whose output counts, unless the task failed and the job tolerates that. */
export function winnerOf({ winners }: Assignment, task: TaskRef): number | undefined {
  const winner = winners[ordinalOf(task)] ?? 0;
  return winner < 0 ? undefined : winner;
}

export async function readShared<Content>(path: string): Promise<Content> {
  try {
    return JSON.parse(await readFile(path, 'utf8'));
  } catch (error) {
    if (!isMissing(error)) throw error;
    throw new Error(`${path} is missing. Every worker must see the job's folders, at the same paths.`);
  }
}

/** Hadoop Streaming's names. */
function environmentOf({ app, task, attempt, spec, maps, environment }: Attempt): Record<string, string> {
  return {
    ...environment,
    mapreduce_job_id: jobId(app),
    mapreduce_job_maps: String(maps),
    mapreduce_job_reduces: String(spec.reduces),
    mapreduce_task_id: taskId(app, task),
    mapreduce_task_attempt_id: taskAttemptId(app, task, attempt),
    mapreduce_task_ismap: String(task.type === 'map'),
    mapreduce_task_partition: String(task.index),
  };
}

async function* measured(
  blocks: AsyncIterable<Block>,
  total: number,
  reporter: Reporter,
): AsyncGenerator<Block> {
  for await (const block of blocks) {
    yield block;
    reporter.progress += block.length / total;
  }
}

const bytesIn = (ranges: readonly ByteRange[]): number =>
  ranges.reduce((sum, { start, end }) => sum + end - start, 0);

/** The mapper runs once for each file in the share, so that it can be told which file it reads. */
async function runMapper(attempt: Attempt, plan: Plan, output: Streaming['output']): Promise<void> {
  const { spec, task, reporter } = attempt;
  const pieces = piecesOf(plan, task.index);
  const total = bytesIn(pieces);
  for (const piece of pieces) {
    const environment = { ...environmentOf(attempt), mapreduce_map_input_file: piece.path };
    const input = measured(readPiece(piece), total, reporter);
    await stream({ type: 'MAP', command: spec.mapper, environment, input, output, reporter });
  }
}

export async function runMap(attempt: Attempt): Promise<void> {
  const { spec, task, memoryMb } = attempt;
  const plan = await readShared<Plan>(planFile(attempt));
  await writeFileOf(attemptFile(attempt, task, attempt.attempt, 'data'), async (file) => {
    if (spec.reduces === 0) return runMapper(attempt, plan, file);
    const runs = new RunWriter(file, spec.reduces, Math.min(memoryMb / 4, 256) * MB);
    await runMapper(attempt, plan, runs);
    await runs.spill();
    await writeFileOf(attemptFile(attempt, task, attempt.attempt, 'index'), (index) =>
      index.write(JSON.stringify(runs.index)),
    );
  });
}

async function runsFor(attempt: Attempt): Promise<ByteRange[]> {
  const runs: ByteRange[] = [];
  for (let index = 0; index < attempt.maps; index++) {
    const map = { type: 'map', index } as const;
    const winner = winnerOf(attempt, map);
    if (winner === undefined) continue;
    const path = attemptFile(attempt, map, winner, 'data');
    const runIndex = await readShared<RunIndex>(attemptFile(attempt, map, winner, 'index'));
    for (const [start, end] of runIndex[attempt.task.index] ?? []) runs.push({ path, start, end });
    attempt.reporter.touch();
  }
  return runs;
}

export async function runReduce(attempt: Attempt): Promise<void> {
  const { spec, task, scratch, reporter } = attempt;
  const runs = await runsFor(attempt);
  const input = measured(
    mergeRuns(runs, scratch, () => reporter.touch()),
    bytesIn(runs),
    reporter,
  );
  await writeFileOf(attemptFile(attempt, task, attempt.attempt, 'data'), (output) =>
    stream({
      type: 'REDUCE',
      command: spec.reducer,
      environment: environmentOf(attempt),
      input,
      output,
      reporter,
    }),
  );
}
