import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import type { Fault } from '../../base/faults.js';
import { ApiError } from '../../client/errors.js';
import type { Place } from '../../definitions/places.js';
import { CliError, type JsonFlag, print, printable, withJsonFlag } from '../../kit/cli/output.js';
import { connect, type EncodingFlag, withEncodingFlag, withExamples } from '../machines/flags.js';

export function register(program: Command): void {
  const command = program
    .command('define')
    .description('store a machine from a JSON or YAML file; a changed file becomes a new version')
    .argument('<file>', 'the definition, or - for standard input')
    .option('--name <name>', "the machine's name (default: `name` in the file, or else the file's name)");
  withEncodingFlag(command);
  withJsonFlag(withExamples(command, 'define approval.yaml')).action(define);
}

async function define(path: string, flags: JsonFlag & EncodingFlag & { name?: string }): Promise<void> {
  const { formatInFile, MachineFileError, readMachineFile } = await import(
    '../../definitions/machine-file.js'
  );
  const { isModule } = await import('../../definitions/machine-module.js');
  const { placed } = await import('../../definitions/places.js');
  const { fromEnvironment } = await import('../../definitions/webhooks/variables.js');
  if (isModule(path))
    throw new CliError(`Code is not stored. Run it with: statehouse serve --machines ${path}`, EXIT.invalid);

  const { file, machine, locate } = await readMachineFile(path, {
    name: flags.name?.trim(),
    encoding: flags.encoding,
    variables: fromEnvironment(process.env),
  });
  if (path === '-' && (flags.name ?? file.name) === undefined)
    throw new CliError('Name the machine, with --name or with `name` in the definition.', EXIT.invalid);
  // The service's places are in the text that it was sent, which has the variables filled in.
  const inFile = <Item extends Fault>(items: readonly Item[]): (Item & Place)[] =>
    placed(
      items.map((item) => ({ ...item, ...locate(item.path) })),
      locate,
    );

  const defined = await (await connect()).define(machine.name, file).catch((error: unknown) => {
    const faults = error instanceof ApiError && error.code === 'invalid-machine' && error.problem.faults;
    throw faults ? new MachineFileError(path, inFile(faults as Fault[])) : error;
  });
  const { name, version, changed } = defined;
  const warnings = inFile(defined.warnings);
  print(flags, { ...defined, warnings }, () => {
    for (const warning of warnings) console.error(printable(formatInFile(path, 'warning', warning)));
    if (!changed) return `${name} is unchanged, at version ${version}.`;
    const hint = ` New instances use it; "statehouse migrate ${name}" moves the others.`;
    return `Defined ${name}, version ${version}.${version > 1 ? hint : ''}`;
  });
}
