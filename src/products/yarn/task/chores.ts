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

/** Checks the input and makes the output folder. Gives the number of maps. */
export async function plan(assignment: Assignment): Promise<number> {
  const { input, output, maps, hadoop } = assignment.spec;
  if (await exists(planFile(assignment))) return (await readShared<Plan>(planFile(assignment))).maps;
  const made = await makePlan(input, maps, hadoop);
  const taken = new Error(`The output folder ${output} already exists. Remove it, or name another.`);
  if (await exists(output)) throw taken;

  // Built aside and renamed, so that the folder never exists without saying whose it is.
  const staging = join(dirname(output), `.${basename(assignment.scratch)}`);
  try {
    await mkdir(jobFolder(assignment, staging), { recursive: true });
    const json = Buffer.from(JSON.stringify(made)).toString('latin1');
    await writeFileOf(planFile(assignment, staging), (file) => file.write(json));
    await rename(staging, output);
  } catch (error) {
    await removeTree(staging).catch(() => undefined);
    if (await exists(output)) throw taken;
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

/** Moves each winning attempt's output into place. */
export async function commit(assignment: Assignment): Promise<void> {
  const { output, reduces } = assignment.spec;
  const [type, total] = reduces > 0 ? (['reduce', reduces] as const) : (['map', assignment.maps] as const);
  for (let index = 0; index < total; index++) {
    const winner = winnerOf(assignment, { type, index });
    if (winner !== undefined) await movePart(assignment, { type, index }, winner);
  }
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
