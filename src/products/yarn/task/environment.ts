import { jobId, taskAttemptId, taskId } from '../ids.js';
import { type Attempt, attemptFile } from './assignment.js';
import type { Piece } from './input-reader.js';

/** A longer variable would keep the command from starting. */
const LONGEST_INPUT_LIST = 20_000;

/** Hadoop Streaming's variables, each also under its name from Hadoop 1, which scripts still read. */
export function environmentOf(run: Attempt, piece: Piece | undefined): Record<string, string> {
  const { app, task, attempt, spec, maps, environment } = run;
  const variables = [
    ['mapreduce_job_id', 'mapred_job_id', jobId(app)],
    ['mapreduce_job_maps', 'mapred_map_tasks', maps],
    ['mapreduce_job_reduces', 'mapred_reduce_tasks', spec.reduces],
    ['mapreduce_task_id', 'mapred_tip_id', taskId(app, task)],
    ['mapreduce_task_attempt_id', 'mapred_task_id', taskAttemptId(app, task, attempt)],
    ['mapreduce_task_ismap', 'mapred_task_is_map', task.type === 'map'],
    ['mapreduce_task_partition', 'mapred_task_partition', task.index],
    [
      'mapreduce_input_fileinputformat_inputdir',
      'mapred_input_dir',
      spec.input.join().slice(0, LONGEST_INPUT_LIST),
    ],
    ['mapreduce_output_fileoutputformat_outputdir', 'mapred_output_dir', spec.output],
    ['mapreduce_task_output_dir', 'mapred_work_output_dir', attemptFile(run, task, attempt, 'side')],
    ['mapreduce_map_input_file', 'map_input_file', piece?.path],
    ['mapreduce_map_input_start', 'map_input_start', piece?.start],
    ['mapreduce_map_input_length', 'map_input_length', piece && piece.end - piece.start],
  ] as const;
  const entries = variables.flatMap(([name, olderName, value]) =>
    value === undefined ? [] : [name, olderName].map((spelling) => [spelling, String(value)]),
  );
  // As in Hadoop, a file that came with the job is found before a program of the same name.
  return { ...environment, ...Object.fromEntries(entries), PATH: `${process.cwd()}:${environment.PATH}` };
}
