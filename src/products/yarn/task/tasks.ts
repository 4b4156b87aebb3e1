import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ordinalOf, type TaskRef } from '../ids.js';
import type { JobSpec } from '../spec.js';
import { type Assignment, type Attempt, attemptFile, isMissing, planFile } from './assignment.js';
import { PACK } from './codecs.js';
import { CommandFailed, runCommand } from './command.js';
import { environmentOf } from './environment.js';
import { hadoopStages } from './hadoop/stages.js';
import { type Piece, readPiece } from './input-reader.js';
import {
  type Block,
  type Blocks,
  type ByteRange,
  countLines,
  eachBlock,
  readRange,
  type Sink,
} from './lines.js';
import { writeFileOf } from './output-file.js';
import type { Reporter } from './reporter.js';
import { mergeRuns, type RunIndex, RunWriter } from './sort.js';
import { type Plan, piecesOf } from './splits.js';
import { lineStages, type Stage, type Stages } from './stages.js';

const stagesOf = (spec: JobSpec): Stages =>
  spec.hadoop ? hadoopStages(spec, spec.hadoop) : lineStages(spec);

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

const bytesIn = (ranges: readonly ByteRange[]): number =>
  ranges.reduce((sum, { start, end }) => sum + end - start, 0);

async function* measured(blocks: Blocks, total: number, reporter: Reporter): AsyncGenerator<Block> {
  for await (const block of blocks) {
    yield block;
    reporter.progress += block.length / total;
  }
}

interface Pass {
  readonly name: 'MAP' | 'COMBINE' | 'REDUCE';
  readonly stage: Stage;
  readonly input: Blocks;
  readonly output: Sink;
  readonly piece?: Piece;
}

/** Runs a stage once, and counts its records. */
async function runPass(attempt: Attempt, { name, stage, input, output, piece }: Pass): Promise<void> {
  const { reporter, spec } = attempt;
  const count = (way: string, block: Block): void =>
    reporter.countRecords(`${name}_${way}_RECORDS`, countLines(block));
  async function* counted(): AsyncGenerator<Block> {
    for await (const block of input) {
      yield block;
      count('INPUT', block);
    }
  }
  function write(block: Block): Promise<void> {
    count('OUTPUT', block);
    return output.write(block);
  }
  for (const way of ['INPUT', 'OUTPUT']) count(way, '');
  await stage(counted(), { write }, async (command, input, output) => {
    const environment = environmentOf(attempt, piece);
    const code = await runCommand({ command, environment, input, output, reporter });
    if (code !== 0 && (spec.hadoop?.failsOnExitCode ?? true)) throw new CommandFailed(code);
  });
}

/** Writes what will be one part of the job's output. */
async function writePart(
  attempt: Attempt,
  stages: Stages,
  fill: (output: Sink) => Promise<void>,
): Promise<void> {
  const { task, spec, scratch, reporter } = attempt;
  const codec = spec.hadoop?.codec;
  const part = attemptFile(attempt, task, attempt.attempt, 'data');
  const path = codec ? join(scratch, 'part') : part;
  const end = await writeFileOf(path, (file) => fill({ write: (block) => file.write(stages.toText(block)) }));
  if (!codec) return;
  await writeFileOf(part, async (file) => {
    if (end === 0 && spec.hadoop?.lazyOutput) return;
    for await (const chunk of PACK[codec].pack(readRange({ path, start: 0, end }))) {
      await file.write(chunk.toString('latin1'));
      reporter.touch();
    }
  });
}

const rangesOf = (path: string, runs: RunIndex[number] = []): ByteRange[] =>
  runs.map(([start, end]) => ({ path, start, end }));

const sortedRecords = ({ scratch, reporter }: Attempt, runs: readonly ByteRange[]): Blocks =>
  mergeRuns(runs, scratch, () => reporter.touch());

async function writeRuns(
  path: string,
  { spec }: Attempt,
  { order }: Stages,
  fill: (runs: RunWriter) => Promise<void>,
): Promise<RunIndex> {
  let index: RunIndex = [];
  await writeFileOf(path, async (file) => {
    const runs = new RunWriter(file, order, spec.reduces);
    await fill(runs);
    await runs.spill();
    index = runs.index;
  });
  return index;
}

/** The mapper runs once for each file in the share, so that it can be told which file it reads. */
async function runMapper(attempt: Attempt, { map }: Stages, output: Sink): Promise<void> {
  const pieces = piecesOf(await readShared<Plan>(planFile(attempt)), attempt.task.index);
  const total = bytesIn(pieces);
  for (const piece of pieces) {
    const input = measured(readPiece(piece), total, attempt.reporter);
    await runPass(attempt, { name: 'MAP', stage: map, input, output, piece });
  }
}

/** The combiner runs once for each reduce's records. Only what it prints goes to the shared folder. */
async function runCombiner(
  attempt: Attempt,
  stages: Stages,
  stage: Stage,
  combined: RunWriter,
): Promise<void> {
  const path = join(attempt.scratch, 'mapped');
  const index = await writeRuns(path, attempt, stages, (runs) => runMapper(attempt, stages, runs));
  for (const [partition, runs] of index.entries()) {
    if (runs.length === 0) continue;
    const input = eachBlock(sortedRecords(attempt, rangesOf(path, runs)), stages.order.fromSortable);
    const output: Sink = { write: (block) => combined.write(block, partition) };
    await runPass(attempt, { name: 'COMBINE', stage, input, output });
  }
  await rm(path);
}

export async function runMap(attempt: Attempt): Promise<void> {
  const { spec, task } = attempt;
  const stages = stagesOf(spec);
  if (spec.reduces === 0) return writePart(attempt, stages, (output) => runMapper(attempt, stages, output));
  const index = await writeRuns(
    attemptFile(attempt, task, attempt.attempt, 'data'),
    attempt,
    stages,
    (runs) =>
      stages.combine ? runCombiner(attempt, stages, stages.combine, runs) : runMapper(attempt, stages, runs),
  );
  await writeFileOf(attemptFile(attempt, task, attempt.attempt, 'index'), (file) =>
    file.write(JSON.stringify(index)),
  );
}

async function runsFor(attempt: Attempt): Promise<ByteRange[]> {
  const runs: ByteRange[] = [];
  for (let index = 0; index < attempt.maps; index++) {
    const map = { type: 'map', index } as const;
    const winner = winnerOf(attempt, map);
    if (winner === undefined) continue;
    const runIndex = await readShared<RunIndex>(attemptFile(attempt, map, winner, 'index'));
    runs.push(...rangesOf(attemptFile(attempt, map, winner, 'data'), runIndex[attempt.task.index]));
    attempt.reporter.touch();
  }
  return runs;
}

export async function runReduce(attempt: Attempt): Promise<void> {
  const { spec, reporter } = attempt;
  const stages = stagesOf(spec);
  const runs = await runsFor(attempt);
  const input = eachBlock(
    measured(sortedRecords(attempt, runs), bytesIn(runs), reporter),
    stages.order.fromSortable,
  );
  await writePart(attempt, stages, async (output) => {
    // Hadoop drops what a reducer prints if it had no input.
    if (spec.hadoop && runs.length === 0) return;
    await runPass(attempt, { name: 'REDUCE', stage: stages.reduce, input, output });
  });
}
