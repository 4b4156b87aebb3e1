import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { Fault } from '../../base/faults.js';
import type { Place } from '../../definitions/places.js';
import { count, type JsonFlag, print, printable, withJsonFlag } from '../../kit/cli/output.js';
import { type EncodingFlag, withEncodingFlag, withExamples } from '../machines/flags.js';

interface Finding extends Fault, Place {
  readonly file: string;
  readonly severity: 'error' | 'warning';
  readonly code: string;
}

export function register(program: Command): void {
  const command = program
    .command('check')
    .summary('find faults and likely mistakes in machine files, with no service')
    .description(
      'Find faults in machine files, and warn of unreachable states, dead ends, waits with no timeout and targets that cannot be reached. It needs no service.',
    )
    .argument('<files...>', 'JSON, YAML, TypeScript or JavaScript; a module is run to get its machines')
    .option('--strict', 'fail on warnings too');
  withEncodingFlag(command);
  withJsonFlag(withExamples(command, 'check approval.yaml', 'check --strict machines/*.ts')).action(check);
}

async function check(files: string[], flags: JsonFlag & EncodingFlag & { strict?: boolean }): Promise<void> {
  const { formatInFile } = await import('../../definitions/machine-file.js');
  const findings: Finding[] = [];
  for (const file of files) findings.push(...(await findingsIn(file, flags)));
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const warnings = findings.length - errors;
  print(flags, { errors, warnings, findings }, () =>
    [
      ...findings.map((finding) => printable(formatInFile(finding.file, finding.severity, finding))),
      `Checked ${count(files.length, 'file')}: ${count(errors, 'error')}, ${count(warnings, 'warning')}.`,
    ].join('\n'),
  );
  if (errors > 0 || (flags.strict && warnings > 0)) process.exitCode = EXIT.invalid;
}

async function findingsIn(file: string, { encoding }: EncodingFlag): Promise<Finding[]> {
  const { MachineFileError, openMachineFile } = await import('../../definitions/machine-file.js');
  const { placed } = await import('../../definitions/places.js');
  const { FileError } = await import('../../base/text-file.js');
  const { warningsFor } = await import('../../definitions/warnings.js');
  try {
    const found = await openMachineFile(file, encoding);
    const warnings = found.flatMap((each) => placed(warningsFor(each.machine, each.file), each.locate));
    return warnings.map((warning) => ({ file, severity: 'warning', ...warning }));
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    const whole = { path: [], message: error.message, line: 1, column: 1 };
    const faults = error instanceof MachineFileError ? error.faults : [whole];
    return faults.map((fault) => ({ file, severity: 'error', code: 'invalid', ...fault }));
  }
}
