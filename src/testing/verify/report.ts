import { quote } from '../../base/text.js';
import type { Examples } from './examples.js';
import type { Finding } from './search.js';
import type { Verification } from './verify.js';

const TITLES = {
  stuck: 'is stuck',
  unhandled: 'has no row for what arrives',
  threw: 'throws',
  invariant: 'breaks an invariant',
};

const LIMITS = {
  situations: 'its limit of situations',
  seconds: 'its time limit',
  memory: 'its memory limit',
  findings: 'its limit of findings',
};

const titleOf = ({ machine, kind, state }: Finding): string =>
  `${machine} ${TITLES[kind]} in ${quote(state)}`;

export function describeVerification(result: Verification): string[] {
  return [
    ...result.findings.flatMap((finding) => [
      `${titleOf(finding)}:`,
      ...finding.steps.map(
        ({ action, state }, index) => `  ${index + 1}. ${action}${state ? ` -> ${state}` : ''}`,
      ),
      `  ${finding.message}`,
      '',
    ]),
    ...result.assumptions,
    ...result.untried.map(
      (event) => `Not tried, for want of valid data: ${event}. The examples can give some.`,
    ),
    ...(result.unreached.length > 0 && result.findings.length === 0 && !result.cutOff
      ? [`Never reached with these samples, and so not verified: ${result.unreached.join(', ')}.`]
      : []),
    verdictOf(result),
  ];
}

function verdictOf({ findings, situations, depth, cutOff, isComplete }: Verification): string {
  const found = `${findings.length || 'No'} ${findings.length > 1 ? 'faults' : 'fault'} in ${situations.toLocaleString('en')} ${situations === 1 ? 'situation' : 'situations'}.`;
  if (cutOff)
    return `${found} The search was cut off at ${LIMITS[cutOff]}, so this is no proof. It tried every sequence of up to ${depth} steps.`;
  if (!isComplete) return `${found} Some events were not tried, so this is no proof.`;
  return `${found} The search was complete for its sample data${findings.length > 0 ? ', up to each fault' : ''}.`;
}

/** Without its invariant, a test would pass whatever the machine does. */
function invariantCheck({ invariant }: Finding): string {
  if (invariant === undefined) return '';
  return `  assert.ok(machines.some(({ options }) => options.invariants?.[${JSON.stringify(invariant)}]), 'The invariant is gone');\n`;
}

/** A file for `node --test`. `files` are URLs, relative to it. */
export function savedTests(
  findings: readonly Finding[],
  files: readonly string[],
  examples: Examples,
): string {
  const json = (value: unknown, indent = ''): string =>
    JSON.stringify(value, null, 2).replaceAll('\n', `\n${indent}`);
  const tests = findings.map(
    (finding) => `
test(${json(`no longer: ${titleOf(finding)}`)}, () => {
  const after = ${json(
    finding.steps.map(({ action }) => action),
    '  ',
  )};
${invariantCheck(finding)}  const { findings } = verify(machines, { examples, after, situations: 10_000 });
  assert.deepEqual(findings.filter(({ kind }) => kind === ${json(finding.kind)}), []);
});
`,
  );
  return `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { loadMachines, verify } from 'statehouse/testing';

const files = ${json(files)};
const machines = await loadMachines(...files.map((file) => fileURLToPath(new URL(file, import.meta.url))));
const examples = ${json(examples)};
${tests.join('')}`;
}
