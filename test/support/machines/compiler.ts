import { spawnSync } from 'node:child_process';

const FLAGS =
  '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node';

/** What the compiler says of one file, under the strict settings that a user would have. */
export function compile(file: string): { stdout: string; status: number | null } {
  const { stdout, status } = spawnSync(
    'node',
    ['node_modules/typescript/bin/tsc', ...FLAGS.split(' '), file],
    {
      encoding: 'utf8',
    },
  );
  return { stdout, status };
}
