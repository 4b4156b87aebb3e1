import { writeFile } from 'node:fs/promises';
import { dirname, relative, resolve, sep } from 'node:path';
import type { Command } from 'commander';
import { messageOf } from '../../base/errors.js';
import { EXIT } from '../../base/exit-codes.js';
import { Problem } from '../../base/problem.js';
import { CliError, type JsonFlag, print, printable, statusLine, withJsonFlag } from '../../kit/cli/output.js';
import type { Examples, Finding } from '../../testing/index.js';
import { type EncodingFlag, withEncodingFlag, withExamples } from '../machines/flags.js';

interface Flags extends JsonFlag, EncodingFlag {
  readonly examples?: string;
  readonly situations?: number;
  readonly seconds?: number;
  readonly save?: string;
  readonly samples?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command('verify')
    .summary('try every order of events, timers and answers, with no service')
    .description(
      'Try the orders in which events, timers, answers of hooks and messages can arrive. It finds instances that are stuck, events with no row, code that throws and broken invariants. It calls no hook. It exits with 2 for a fault, and with 8 if it found none and was cut off.',
    )
    .argument('<files...>', 'JSON, YAML, TypeScript or JavaScript; a module is run to get its machines')
    .option('--examples <file>', 'YAML or JSON with sample data, by machine')
    .option('--samples', 'list the data that was tried')
    .option('--situations <count>', 'stop after this many (default: 200000)', Number)
    .option('--seconds <count>', 'stop after this long (default: 60)', Number)
    .option('--save <file>', 'write the findings as tests for "node --test", to a new .mjs file');
  withEncodingFlag(command);
  withJsonFlag(withExamples(command, 'verify order.yaml', 'verify order.yaml --save order.test.mjs')).action(
    run,
  );
}

async function run(files: string[], flags: Flags): Promise<void> {
  const { openMachineFile } = await import('../../definitions/machine-file.js');
  const { verify } = await import('../../testing/verify/verify.js');
  const { describeVerification } = await import('../../testing/verify/report.js');
  const { situations, seconds, save, encoding } = flags;
  if (save !== undefined && (!save.endsWith('.mjs') || files.includes('-')))
    throw new CliError(
      '--save needs a name that ends in .mjs, and machines that are in files.',
      EXIT.invalid,
    );
  const machines = [];
  for (const file of new Set(files))
    machines.push(...(await openMachineFile(file, encoding)).map(({ machine }) => machine));
  const examples = flags.examples === undefined ? {} : await readExamples(flags.examples, encoding);
  const status = statusLine();
  const onProgress = (count: number, depth: number): void =>
    status.show(`${count} situations, ${depth} steps deep`);
  try {
    const result = verify(machines, { examples, situations, seconds, onProgress });
    status.finish();
    print(flags, result, () =>
      [...(flags.samples ? result.samples : []), ...describeVerification(result)].map(printable).join('\n'),
    );
    if (result.findings.length > 0) process.exitCode = EXIT.invalid;
    else if (!result.isComplete) process.exitCode = EXIT.partial;
    if (save !== undefined && result.findings.length > 0)
      await saveTests(save, result.findings, files, examples);
  } catch (error) {
    throw error instanceof Problem ? new CliError(error.message, EXIT.invalid) : error;
  }
}

async function readExamples(file: string, encoding: string | undefined): Promise<Examples> {
  const { readTextFile } = await import('../../base/text-file.js');
  const { parse } = await import('yaml');
  const text = await readTextFile(file, { encoding });
  try {
    return parse(text) ?? {};
  } catch (error) {
    throw new CliError(`${file} is not YAML or JSON: ${messageOf(error)}`, EXIT.invalid);
  }
}

async function saveTests(
  target: string,
  findings: readonly Finding[],
  files: string[],
  examples: Examples,
): Promise<void> {
  const { savedTests } = await import('../../testing/verify/report.js');
  const urls = files.map((file) =>
    relative(dirname(resolve(target)), file)
      .split(sep)
      .map(encodeURIComponent)
      .join('/'),
  );
  // The file may hold the tests of earlier findings.
  await writeFile(target, savedTests(findings, urls, examples), { flag: 'wx' }).catch((error) => {
    const why = error.code === 'EEXIST' ? 'it exists. Choose another name' : messageOf(error);
    throw new CliError(`The tests were not saved to ${target}: ${why}.`, EXIT.invalid);
  });
}
