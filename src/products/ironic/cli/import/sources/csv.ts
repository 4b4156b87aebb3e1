import { CsvError, parse } from 'csv-parse/sync';
import { FileError } from '../../../../../kit/cli/index.js';
import type { Json } from '../../../api/values.js';
import type { Entry, Source } from '../entry.js';
import { type Column, columnOf, fill, isSecret } from './columns.js';

const DELIMITERS = [',', ';', '\t', '|'];
/** The header may come after a title and some notes. */
const HEADER_WITHIN = 30;

interface Header {
  readonly delimiter: string;
  /** Counted from 0. */
  readonly line: number;
  readonly titles: readonly string[];
  readonly columns: readonly (Column | undefined)[];
}

/** Reads a table as a spreadsheet saves it. Rows are numbered as the spreadsheet shows them. */
export function readCsv(text: string): Source {
  const lines = text.replace(/^"?sep=."?[,;\t]*\n/i, '').split('\n');
  const header = findHeader(lines);
  const { titles, columns, line } = header;
  const entries = rowsOf(lines.slice(line + 1).join('\n'), header).flatMap((cells, index) => {
    const isHeader = titles.every((title, column) => title === (cells[column]?.trim() ?? ''));
    const isComment = cells[0]?.startsWith('#') && cells.slice(1).every((cell) => cell.trim() === '');
    if (isHeader || isComment || cells.every((cell) => cell.trim() === '')) return [];
    return entryOf(header, cells, `row ${line + index + 2}`);
  });
  const ignored = titles.filter((title, column) => title !== '' && !columns[column]);
  const notes = ignored.map(
    (title) => `The column "${title}" is not read. To keep it, name it "extra.${title}".`,
  );
  return { entries, notes };
}

function findHeader(lines: readonly string[]): Header {
  const known = ({ columns }: Header): number => columns.filter(Boolean).length;
  const [header] = lines
    .slice(0, HEADER_WITHIN)
    .flatMap((text, line) => DELIMITERS.map((delimiter) => headerFrom(text, line, delimiter)))
    .filter(({ columns }) =>
      columns.some((column) => /^(name|uuid|ports)$|redfish_address$/.test(column?.join('.') ?? '')),
    )
    .sort((a, b) => known(b) - known(a));
  if (!header)
    throw new FileError(
      'The file has no header row. Give it one with columns such as name, address, username, password and mac.',
    );
  const places = header.columns.map((column) =>
    column && column[0] !== 'ports' ? column.join('.') : undefined,
  );
  const twice = places.findIndex((place, column) => place !== undefined && places.indexOf(place) !== column);
  if (twice >= 0) {
    const first = header.titles[places.indexOf(places[twice])];
    throw new FileError(
      `The columns "${first}" and "${header.titles[twice]}" both mean ${places[twice]}. Rename or remove one.`,
    );
  }
  return header;
}

function headerFrom(text: string, line: number, delimiter: string): Header {
  const [cells = []] = parse(text, { delimiter, relax_quotes: true, skip_records_with_error: true });
  const titles = cells.map((cell) => unquoted(cell.trim()));
  return { delimiter, line, titles, columns: titles.map(columnOf) };
}

function rowsOf(text: string, { delimiter, line }: Header): string[][] {
  const options = { delimiter, record_delimiter: '\n', relax_column_count: true };
  try {
    // A space may follow the delimiter in a file that was typed, even before a quote.
    return parse(text, { ...options, relax_quotes: true, ltrim: text.includes(`${delimiter} "`) });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new FileError(`Row ${line + Number(error.records) + 2} opens a quote that is never closed.`);
  }
}

/** Also undoes `="007"`, with which spreadsheets keep leading zeros. */
function unquoted(cell: string): string {
  return cell.replace(/^=?"(.*)"$/s, '$1');
}

function entryOf({ columns, titles }: Header, cells: readonly string[], place: string): Entry {
  const fields: Json = {};
  const faults: string[] = [];
  const notes: string[] = [];
  if (cells.slice(titles.length).some((cell) => cell.trim() !== ''))
    faults.push('It has more cells than the header. Put quotes round any value that holds the separator.');
  for (const [index, column] of columns.entries()) {
    const cell = cells[index] ?? '';
    const value = cell.trim().replace(/^="(.*)"$/s, '$1');
    if (!column || value === '') continue;
    if (isSecret(column) && cell !== cell.trim()) notes.push(`the spaces round its ${column[1]} are dropped`);
    const fault = faults.length > 0 && cells.length > titles.length ? undefined : fill(fields, column, value);
    if (fault) faults.push(fault);
  }
  return { kind: 'nodes', place, fields, notes, fault: faults.length > 0 ? faults.join(' ') : undefined };
}
