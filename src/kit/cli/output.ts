import { createRequire } from 'node:module';
import type { Command } from 'commander';
import type StringWidth from 'string-width';
import { EXIT } from '../../base/exit-codes.js';

/** Throw it from an action: the message is printed, and the command exits with the code. */
export class CliError extends Error {
  override readonly name = 'CliError';

  constructor(
    message: string,
    readonly exitCode: number = EXIT.failed,
  ) {
    super(message);
  }
}

export interface JsonFlag {
  readonly json?: boolean;
}

export function withJsonFlag(command: Command): Command {
  return command.option('--json', 'print JSON, for scripts');
}

/** Prints `value` as JSON under `--json`, and otherwise the text for people. */
export function print({ json }: JsonFlag, value: unknown, forPeople: () => string): void {
  const text = json ? JSON.stringify(value, undefined, 2) : forPeople();
  if (text !== '') console.log(text);
}

/** Users' text on one line, with control characters spelt out, so that it cannot steer the terminal. */
export function printable(value: unknown): string {
  const text = typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** On standard error. A message may quote users' text, and may have several lines. */
export function complain(message: string): void {
  console.error(`statehouse: ${message.split('\n').map(printable).join('\n')}`);
}

/** Aligned columns, under a header unless that is empty. Null and undefined show as a dash. */
export function table(header: readonly string[], rows: readonly (readonly unknown[])[]): string {
  const lines = rows.map((row) => row.map((cell) => printable(cell ?? '-')));
  if (header.length > 0) lines.unshift(header.map((title) => title.toUpperCase()));
  const widths: number[] = [];
  for (const line of lines)
    for (const [column, cell] of line.entries())
      widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  return lines
    .map((line) =>
      line
        .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

let stringWidth: typeof StringWidth | undefined;

/** The columns that a text takes on a terminal. The library takes 50 ms to load, so ASCII does without it. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  stringWidth ??= createRequire(import.meta.url)('string-width').default as typeof StringWidth;
  return stringWidth(text);
}

/** `count(2, 'node')` is "2 nodes". */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString('en')} ${amount === 1 ? noun : plural}`;
}

export interface Progress {
  update(done: number, total?: number): void;
  /** Call it before printing anything else. */
  finish(): void;
}

export function progress(label: string): Progress {
  const { show, finish } = statusLine();
  return {
    update: (done, total) => show(`${label}: ${done}${total === undefined ? '' : ` of ${total}`}`),
    finish,
  };
}

/** On standard error: one line redrawn on a terminal, and elsewhere a line every few seconds. */
export function statusLine(): { show(text: string): void; finish(): void } {
  const { stderr } = process;
  const interval = stderr.isTTY ? 100 : 5000;
  let shownAt = stderr.isTTY ? 0 : Date.now();
  return {
    show(text: string): void {
      if (Date.now() - shownAt < interval) return;
      shownAt = Date.now();
      stderr.write(stderr.isTTY ? `\r${printable(text)}\x1b[K` : `${printable(text)}\n`);
    },
    finish(): void {
      if (stderr.isTTY) stderr.write('\r\x1b[K');
    },
  };
}
