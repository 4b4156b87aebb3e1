import type { Command } from 'commander';
import { EXIT } from '../../base/exit-codes.js';
import { inexactNumberIn } from '../../base/json.js';
import { readTextFile } from '../../base/text-file.js';
import { parseJson } from '../../client/errors.js';
import { CliError } from '../../kit/cli/output.js';
import { type EncodingFlag, pair, recordOf, refuseEncoding, withEncodingFlag } from './flags.js';

export interface DataFlags extends EncodingFlag {
  readonly data?: string;
  readonly set?: [string, string][];
}

export function withDataFlags(command: Command): Command {
  command
    .option(
      '--set <field=value>',
      'one field of the data; numbers, true, false, null and JSON keep their type',
      pair,
    )
    .option('--data <json>', 'the data as a JSON object, or @file, or @- for standard input');
  return withEncodingFlag(command);
}

export async function dataOf({ data, set, encoding }: DataFlags): Promise<object | undefined> {
  const file = data?.startsWith('@') ? data.slice(1) : undefined;
  if (file === undefined) refuseEncoding({ encoding }, '--data @file');
  if (data === undefined && !set) return undefined;
  const text = file === undefined ? (data ?? '{}') : await readTextFile(file, { encoding });
  const given = parseJson(text);
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    const hint = 'If your shell drops the quotes, use --set field=value or --data @file.';
    throw new CliError(`--data must be a JSON object, such as {"amount": 120}. ${hint}`, EXIT.invalid);
  }
  recordOf('--set', set);
  const fields = {
    ...given,
    ...Object.fromEntries((set ?? []).map(([field, value]) => [field, typed(value)])),
  };
  const inexact = inexactNumberIn(fields);
  if (inexact) throw new CliError(`${inexact}.`, EXIT.invalid);
  return fields;
}

/** A number stays text unless it would be written the same way again, so serial numbers such as 1e10 survive. */
function typed(text: string): unknown {
  const value = parseJson(text);
  const isExact = typeof value !== 'number' || [String(value), value.toFixed(2)].includes(text);
  return value !== undefined && isExact ? value : text;
}
