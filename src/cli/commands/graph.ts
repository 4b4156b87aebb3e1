import { writeFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import { CliError } from '../../kit/cli/output.js';
import {
  connect,
  type EncodingFlag,
  refuseEncoding,
  wholeNumber,
  withEncodingFlag,
  withExamples,
} from '../machines/flags.js';

const FORMATS = ['mermaid', 'dot', 'svg'] as const;
type Format = (typeof FORMATS)[number];

interface GraphFlags extends EncodingFlag {
  readonly format?: Format;
  readonly out?: string;
  readonly machineVersion?: number;
  readonly name?: string;
}

const BY_EXTENSION: Readonly<Record<string, Format>> = {
  '.svg': 'svg',
  '.dot': 'dot',
  '.gv': 'dot',
  '.mmd': 'mermaid',
  '.mermaid': 'mermaid',
};

export function register(program: Command): void {
  const command = program
    .command('graph')
    .description("draw a machine's diagram")
    .argument('<machine>', 'its name, or a machine file, which needs no service')
    .option(
      '--format <format>',
      "mermaid, dot or svg (default: by the output's extension, or else mermaid)",
      formatFlag,
    )
    .option('--out <file>', 'write to this file')
    .option('--machine-version <number>', 'default: the newest', wholeNumber)
    .option('--name <name>', 'which machine, of a module that has several');
  withEncodingFlag(command);
  withExamples(command, 'graph approval --out approval.svg', 'graph approval.yaml --format dot').action(
    graph,
  );
}

function formatFlag(text: string): Format {
  const format = FORMATS.find((name) => name === text.trim().toLowerCase());
  if (!format) throw new InvalidArgumentError('Give mermaid, dot or svg.');
  return format;
}

async function graph(source: string, flags: GraphFlags): Promise<void> {
  const { out } = flags;
  const format = flags.format ?? (out === undefined ? 'mermaid' : BY_EXTENSION[extname(out).toLowerCase()]);
  if (!format)
    throw new CliError('Give --format, or an output that ends in .svg, .dot or .mmd.', EXIT.invalid);
  const isFile = /[/\\]|^-$|\.((json[c5]?|ya?ml)(\.txt)?|[cm]?[jt]s)$/i.test(source);
  if (!isFile) refuseEncoding(flags, 'a machine file');
  const drawing = isFile
    ? await drawFile(source, format, flags)
    : await (await connect()).machine(source).graph(format, flags.machineVersion);
  if (out === undefined) console.log(drawing.trimEnd());
  else await writeFile(out, drawing);
}

async function drawFile(
  file: string,
  format: Format,
  { name, machineVersion, encoding }: GraphFlags,
): Promise<string> {
  const { openMachineFile } = await import('../../definitions/machine-file.js');
  const { toDot, toMermaid, toSvg } = await import('../../diagrams/index.js');
  const all = (await openMachineFile(file, encoding)).map(({ machine }) => machine);
  const chosen = all
    .filter(
      (machine) =>
        machine.name === (name ?? machine.name) && machine.version === (machineVersion ?? machine.version),
    )
    .sort((a, b) => b.version - a.version);
  const [newest] = chosen;
  if (!newest || chosen.some((machine) => machine.name !== newest.name)) {
    const choices = all.map((machine) => `${machine.name} version ${machine.version}`).join(', ');
    throw new CliError(`${file} has ${choices}. Pick one with --name and --machine-version.`, EXIT.invalid);
  }
  return { dot: toDot, mermaid: toMermaid, svg: toSvg }[format](newest);
}
