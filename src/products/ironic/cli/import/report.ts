import { count, printable } from '../../../../kit/cli/index.js';
import type { Result } from './run.js';

const NOUNS = {
  nodes: ['node', 'nodes'],
  chassis: ['chassis', 'chassis'],
  deploy_templates: ['deploy template', 'deploy templates'],
} as const;

/** More than this many with the same note are counted, not listed. */
const NAMED_AT_MOST = 5;

const titleOf = ({ place, name }: Result): string => (name === null ? place : `${place} (${name})`);

/** The report for people. Every failure and every masked secret is listed. */
export function describeImport(
  results: readonly Result[],
  sourceNotes: readonly string[],
  dryRun: boolean,
): string {
  const failed = results.filter(({ outcome }) => outcome === 'failed');
  const masked = results.filter((result) => result.masked.length > 0);
  const lacksPassword = masked.some((result) => result.masked.includes('driver_info.redfish_password'));
  const sections = [
    section('Notes', [...sourceNotes, ...groupedNotes(results)]),
    section(
      'Masked by Ironic, and so left out',
      masked.map((result) => `${titleOf(result)}: ${result.masked.join(', ')}`),
    ),
    lacksPassword
      ? 'To fill in the BMC passwords, import a CSV with the columns name (or uuid) and password.'
      : '',
    section(
      'Not imported',
      failed.map((result) => `${titleOf(result)}: ${result.error}`),
    ),
    [...totals(results, dryRun), ...(dryRun ? ['This was a dry run: nothing was changed.'] : [])].join('\n'),
  ];
  return sections.filter((text) => text !== '').join('\n\n');
}

function section(heading: string, lines: readonly string[]): string {
  return lines.length === 0 ? '' : [`${heading}:`, ...lines.map((line) => `  ${printable(line)}`)].join('\n');
}

function groupedNotes(results: readonly Result[]): string[] {
  const titlesByNote = new Map<string, string[]>();
  for (const result of results) {
    for (const note of result.notes) {
      if (!titlesByNote.has(note)) titlesByNote.set(note, []);
      titlesByNote.get(note)?.push(titleOf(result));
    }
  }
  return [...titlesByNote].map(
    ([note, titles]) =>
      `${titles.length > NAMED_AT_MOST ? count(titles.length, 'node') : titles.join(', ')}: ${note}`,
  );
}

function totals(results: readonly Result[], dryRun: boolean): string[] {
  const words = {
    created: dryRun ? 'to create' : 'created',
    completed: dryRun ? 'to complete' : 'completed',
    unchanged: 'already there',
    failed: 'not imported',
  };
  return Object.entries(NOUNS).flatMap(([kind, [noun, plural]]) => {
    const ofKind = results.filter((result) => result.kind === kind);
    const parts = Object.entries(words).flatMap(([outcome, word]) => {
      const amount = ofKind.filter((result) => result.outcome === outcome).length;
      return amount === 0 ? [] : `${amount} ${word}`;
    });
    if (ofKind.length === 0) return kind === 'nodes' ? 'The source holds no nodes.' : [];
    return `${count(ofKind.length, noun, plural)}: ${parts.join(', ')}.`;
  });
}
