import { mkdir, readdir, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { TaskRef } from '../ids.js';
import { type Assignment, attemptFile, exists, jobFolder, planFile, temporaryFolder } from './assignment.js';
import { PACK } from './codecs.js';
import { writeFileOf } from './output-file.js';
import { makePlan, type Plan } from './splits.js';
import { readShared, winnerOf } from './tasks.js';

// A chore whose worker is lost runs again on another, so each is safe to repeat.

const SUCCESS_FILE = '_SUCCESS';
const OUTPUT_NAME = /^(part-\d+(\.\w+)?|_SUCCESS)$/;

const removeTree = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

async function taken(output: string): Promise<Error> {
  const [job] = await readdir(temporaryFolder(output)).catch(() => []);
  const advice = job
    ? `It is that of ${job}, which may still be running: see "statehouse submit --follow ${job}", or --kill.`
    : 'Remove it, or name another.';
  return new Error(`The output folder ${output} already exists. ${advice}`);
}

/** Checks the input and makes the output folder. Gives the number of maps. */
export async function plan(assignment: Assignment): Promise<number> {
  const { input, output, maps, hadoop } = assignment.spec;
  if (await exists(planFile(assignment))) return (await readShared<Plan>(planFile(assignment))).maps;
  const made = await makePlan(input, maps, hadoop);
  if (await exists(output)) throw await taken(output);

  // Built aside and renamed, so that the folder never exists without saying whose it is.
  const staging = join(dirname(output), `.${basename(assignment.scratch)}`);
  try {
    await mkdir(jobFolder(assignment, staging), { recursive: true });
    const json = Buffer.from(JSON.stringify(made)).toString('latin1');
    await writeFileOf(planFile(assignment, staging), (file) => file.write(json));
    await rename(staging, output);
  } catch (error) {
    await removeTree(staging).catch(() => undefined);
    if (await exists(output)) throw await taken(output);
    throw new Error(`The output folder ${output} cannot be made: ${(error as Error).message}`);
  }
  return made.maps;
}

async function movePart(assignment: Assignment, task: TaskRef, winner: number): Promise<void> {
  const { output, hadoop } = assignment.spec;
  const ending = hadoop?.codec ? PACK[hadoop.codec].ending : '';
  const part = join(output, `part-${String(task.index).padStart(5, '0')}${ending}`);
  const data = attemptFile(assignment, task, winner, 'data');
  try {
    if (!hadoop?.lazyOutput || (await stat(data)).size > 0) await rename(data, part);
  } catch (error) {
    if (!(await exists(part)) && !(await exists(join(output, SUCCESS_FILE)))) throw error;
  }
}

/** What a task wrote to `mapreduce_task_output_dir`. Folders of the same name are merged, and files never replaced. */
async function moveSideFiles(from: string, to: string): Promise<void> {
  if (!(await exists(from))) return;
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (!(await exists(target))) await rename(source, target);
    else if (entry.isDirectory()) await moveSideFiles(source, target);
    else throw new Error(`Two tasks have written ${target}. Put $mapreduce_task_id in its name.`);
  }
}

/** Moves each winning attempt's output into place. */
export async function commit(assignment: Assignment): Promise<void> {
  const { output, reduces } = assignment.spec;
  const winners = (['map', 'reduce'] as const).flatMap((type) =>
    Array.from({ length: type === 'map' ? assignment.maps : reduces }, (_, index) => ({
      type,
      index,
    })).flatMap((task) => {
      const winner = winnerOf(assignment, task);
      return winner === undefined ? [] : [{ task, winner }];
    }),
  );
  for (const { task, winner } of winners)
    if (task.type === 'reduce' || reduces === 0) await movePart(assignment, task, winner);
  for (const { task, winner } of winners)
    await moveSideFiles(attemptFile(assignment, task, winner, 'side'), output);
  await writeFile(join(output, SUCCESS_FILE), '');
  await removeTree(temporaryFolder(output));
}

/** Removes the output folder if this job made it, so that the job can simply be submitted again. */
export async function abort(assignment: Assignment): Promise<void> {
  const { output } = assignment.spec;
  if (!(await exists(jobFolder(assignment)))) return;
  for (const name of await readdir(output)) if (OUTPUT_NAME.test(name)) await rm(join(output, name));
  await removeTree(temporaryFolder(output));
  if ((await readdir(output)).length === 0) await rmdir(output);
}
