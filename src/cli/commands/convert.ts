import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import { MAX_BODY_BYTES } from '../../base/limits.js';
import type { Conversion, Gap } from '../../convert/index.js';
import { CliError, count, printable } from '../../kit/cli/output.js';
import { type EncodingFlag, wholeNumber, withEncodingFlag, withExamples } from '../machines/flags.js';

export function register(program: Command): void {
  const command = program
    .command('convert')
    .summary('print an XState, SCXML or Mermaid chart as a machine file')
    .description(
      'Print a chart as a machine file in YAML. What cannot be carried over is listed on standard error and marked "todo" in the YAML, and the command then exits with 8. It needs no service.',
    )
    .argument(
      '<file>',
      "XState's JSON, SCXML, a Mermaid state diagram, a Markdown page with one, or - for standard input",
    )
    .option('--chart <number>', 'which chart, of a page that has several, from 1', wholeNumber);
  withEncodingFlag(command);
  withExamples(command, 'convert order.scxml > order.yaml', 'convert README.md --chart 2').action(convert);
}

async function convert(file: string, flags: EncodingFlag & { chart?: number }): Promise<void> {
  const { readTextFile } = await import('../../base/text-file.js');
  const { ChartError, convertChart } = await import('../../convert/index.js');
  const text = await readTextFile(file, { encoding: flags.encoding, maxBytes: MAX_BODY_BYTES });
  const inFile = (severity: string, { line, column, message }: Gap): string =>
    printable(`${file}:${line}:${column}: ${severity}: ${message}`);
  let conversion: Conversion;
  try {
    conversion = convertChart(text, flags.chart);
  } catch (error) {
    if (!(error instanceof ChartError)) throw error;
    throw new CliError(inFile('error', { ...error.place, message: error.message }), EXIT.invalid);
  }
  const { yaml, gaps } = conversion;
  console.log(yaml.trimEnd());
  if (gaps.length === 0) return;
  for (const gap of gaps) console.error(inFile('todo', gap));
  console.error(
    `${count(gaps.length, 'gap')} to fill in. "check" and "define" refuse the machine while it has a "todo".`,
  );
  process.exitCode = EXIT.partial;
}
