import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { describeDefinition } from '../../../src/definitions/document.js';
import { locateInModule } from '../../../src/definitions/module-places.js';
import { placed } from '../../../src/definitions/places.js';
import { readDefinition } from '../../../src/definitions/read-definition.js';
import { warningsFor } from '../../../src/definitions/warnings.js';
import { fromEnvironment } from '../../../src/definitions/webhooks/variables.js';
import { DefinitionError } from '../../../src/index.js';
import { SECRET } from '../../support/machines/endpoint.js';
import { caller, ticket } from '../../support/machines/samples.js';

const read = (text: string, env = {}) =>
  readDefinition(text, { name: () => 'sample', variables: fromEnvironment(env) });
const meaning = (text: string) => {
  const { machine, file } = read(text);
  return describeDefinition(machine, { document: file });
};
function faultsIn(text: string): string[] {
  try {
    read(text);
    return [];
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    return error.faults.map(({ line, column, message }: any) => `${line}:${column} ${message}`);
  }
}

const json = JSON.stringify(ticket, undefined, 2);
const yaml = stringify(ticket);

describe('as people write it', () => {
  const forms = {
    YAML: yaml,
    'a byte order mark and CRLF': `\uFEFF${yaml.replaceAll('\n', '\r\n')}`,
    'a code fence': `\`\`\`yaml\n${yaml}\`\`\`\n`,
    'no-break spaces': yaml.replaceAll(' ', '\u00a0'),
    'document markers': `---\n${yaml}...\n`,
    'a last, empty document': `${yaml}---\n`,
    'JSON with tabs': JSON.stringify(ticket, undefined, '\t'),
    'JSON with comments and trailing commas': `// A ticket\n${json.replace('"1h",', '"1h", /* long */').replace(/\]\n\}$/, '],\n}')}`,
    'other letter case in fields': yaml.replace('initial', 'Initial').replaceAll('from:', 'FROM:'),
    'yes and no': yaml.replace('stable: true', 'stable: Yes\n    terminal: no'),
    'stray spaces': json.replaceAll('"waiting"', '" waiting "'),
    'a duration in words': yaml.replace('1h', '60 minutes'),
    'empty values': yaml.replace('stable: true', 'stable: true\n    target:\n    timeout: null'),
    'an empty row': yaml.replace('transitions:\n', 'transitions:\n  -\n'),
    'anchors and merges': yaml
      .replace('- from: open\n    event: ask', '- &row\n    from: open\n    event: ask')
      .replace('- from: open\n    event: note', '- <<: *row\n    event: note'),
  };
  test.each(Object.entries(forms))('%s', (form, text) => {
    expect(form === 'YAML' || ![json, yaml].includes(text)).toBe(true);
    expect(meaning(text)).toEqual(meaning(json));
  });

  test('a name that looks like another kind of value stays as typed', () => {
    const { machine } = read(
      'initial: 1.10\nstates:\n  1.10:\n  007:\n  no:\ntransitions:\n  - {from: 1.10, event: on, to: [007, no]}',
    );
    expect(machine.states.get('1.10')!.rows.get('on')!.to).toEqual(['007', 'no']);
  });

  test('an accent is the same letter however it is stored', () => {
    expect(read('initial: e\u0301\nstates: { \u00e9: }\ntransitions: []').machine.initial).toBe('\u00e9');
  });

  test('any names survive JSON and YAML', () => {
    const name = fc
      .string({ unit: 'grapheme', minLength: 1, maxLength: 6 })
      .filter((text) => text === text.trim().normalize() && !text.includes('\u00a0'));
    const names = fc.uniqueArray(
      fc.oneof(name, fc.constantFrom('<<', 'null', '//', '#', '~', '__proto__', 'From')),
      { minLength: 2, maxLength: 2 },
    );
    fc.assert(
      fc.property(names, ([from, to]) => {
        const machine = {
          initial: from,
          states: Object.fromEntries([
            [from, {}],
            [to, {}],
          ]),
          transitions: [{ from, event: to, to }],
        };
        for (const text of [JSON.stringify(machine), stringify(machine)])
          expect(meaning(text).transitions).toEqual(machine.transitions);
      }),
      { seed: 7, numRuns: 150 },
    );
  });

  test('a damaged file is read or refused with places, and never crashes', () => {
    const sample = stringify(caller('https://example.com/hook'));
    const junk = fc.constantFrom(
      '',
      ':',
      '\n',
      '\t',
      '[',
      '{',
      '"',
      '- ',
      '*a',
      '&a ',
      '!',
      '? ',
      '<<: ',
      '  ',
      ': {}',
      'null',
      '|',
    );
    fc.assert(
      fc.property(fc.nat(sample.length), fc.nat(12), junk, (at, cut, inserted) => {
        for (const fault of faultsIn(sample.slice(0, at) + inserted + sample.slice(at + cut)))
          expect(fault).toMatch(/^\d+:\d+ \S/);
      }),
      { seed: 7, numRuns: 500 },
    );
  });
});

describe('faults', () => {
  test('each has its place, and none is told twice', () => {
    const text = [
      'initial: idle',
      'states:',
      '  idle: { stabel: true }',
      '  busy: { timeout: { after: 30, evnt: stop }, hook: wrok }',
      'transitions:',
      '  - { from: idle, event: go, to: Busy }',
      '  - { from: busy, event: stop }',
      'hooks:',
      '  work: { url: example.com, on_success: og }',
    ].join('\n');
    expect(faultsIn(text)).toEqual([
      '3:11 "stabel" is not a field here; did you mean "stable"?',
      '4:11 is missing: give a name',
      '4:33 "evnt" is not a field here; did you mean "event"?',
      '4:47 "wrok" is not a hook; did you mean "work"?',
      '6:30 "Busy" is not a state; did you mean "busy"?',
      '7:5 is missing: give a name or a list of names',
      expect.stringMatching(/^9:3 is missing: give a signing secret/),
      '9:11 must be an http or https URL',
      '9:29 no transition handles "og"',
    ]);
  });

  test('a field that only code has is one', () => {
    expect(faultsIn(yaml.replace('stable: true', 'stable: true\n    exit: { action: greet }'))).toEqual([
      expect.stringMatching(/"action" is not a field here; there are set, raise$/),
    ]);
  });

  test('a part of the wrong kind is one, and the parts after it keep their places', () => {
    const text = [
      'initial: a',
      'states: { a: [stable], b: { timeout: 30m } }',
      'transitions:',
      '  - a to b',
      '  - { from: a, event: go, to: nowhere }',
    ].join('\n');
    expect(faultsIn(text)).toEqual([
      '2:11 must be an object, not a list',
      '2:29 must be an object such as { after: "30m", event: "fail" }',
      '4:5 must be an object such as { from: "a", event: "go", to: "b" }',
      '5:27 "nowhere" is not a state',
    ]);
    expect(faultsIn('hello')).toEqual([
      '1:1 A machine must be an object with "initial", "states", "transitions"',
    ]);
  });

  test('an event with several targets is one where nobody can pick', () => {
    const calling = { hook: 'call', timeout: { after: '1h', event: 'decide' } };
    const machine = caller('https://example.com', { onSuccess: 'decide', onFailure: 'decide' });
    const fault = expect.stringMatching(/"decide" has several targets from "calling", and nobody to pick/);
    expect(faultsIn(stringify(machine))).toEqual([fault, fault]);
    expect(faultsIn(stringify({ ...machine, states: { ...machine.states, calling } }))).toEqual([fault]);
  });

  test('a key given twice is one, in JSON too', () => {
    expect(faultsIn(json.replace('"closed": {', '"open ": {},\n"closed": {'))).toEqual([
      expect.stringMatching(/"open" is given twice; the first is on line 7/),
    ]);
  });

  test.each(['[', '{"a":', '- ', '? '])('nesting with %j is refused before it is composed', (opening) => {
    expect(faultsIn(opening.repeat(200_000))).toEqual(['1:1 The definition is nested over 64 levels deep']);
  });

  test('a slip of syntax is told once, by its cause', () => {
    expect(faultsIn(yaml.replaceAll('  ', '\t'))).toEqual([
      expect.stringMatching(/^3:1 .*Tabs are not allowed/),
    ]);
    expect(faultsIn(yaml.replace('transitions:\n', 'transitions:\n  - open to closed\n'))).toHaveLength(1);
  });

  test('a second machine in the file is not passed over', () => {
    expect(faultsIn(`${yaml}---\n${yaml}`)).toEqual([expect.stringMatching(/a second document/)]);
  });

  test('aliases cannot multiply without end', () => {
    const levels = Array.from(
      { length: 9 },
      (_, level) => `l${level + 1}: &l${level + 1} [${`*l${level}, `.repeat(9)}]`,
    );
    expect(faultsIn(['l0: &l0 [x]', ...levels].join('\n'))).toEqual([
      expect.stringMatching(/over 200000 values/),
    ]);
    expect(faultsIn('states: &self { a: *self }')).toEqual([expect.stringMatching(/nested over/)]);
  });
});

test("a webhook's variables come from the environment, or their defaults", () => {
  const variable = (text: string) => `$\{${text}}`;
  const text = JSON.stringify(
    caller(`https://${variable('HOST:-example.com')}/a`, { secret: variable('KEY') }),
  );
  expect(read(text, { KEY: SECRET }).file.hooks!.call).toMatchObject({
    url: 'https://example.com/a',
    secret: SECRET,
  });
  expect(read(text, { KEY: SECRET, HOST: 'example.org' }).file.hooks!.call.url).toBe('https://example.org/a');
  expect(faultsIn(text)).toEqual([expect.stringMatching(/needs the environment variable KEY/)]);
});

test('every kind of warning has its place', () => {
  const { machine, locate } = read(
    [
      'initial: start',
      'states:',
      '  start: { target: island }',
      '  calling: { hook: call }',
      '  stuck: { stable: true }',
      '  island: { stable: true, terminal: true }',
      'events: { spare: {} }',
      'transitions: [{ from: start, event: a, to: calling }, { from: calling, event: b, to: stuck }]',
      `hooks: { call: { url: "https://example.com", secret: ${SECRET} } }`,
    ].join('\n'),
  );
  expect(
    placed(warningsFor(machine), locate).map(({ line, column, code }) => `${line}:${column} ${code}`),
  ).toEqual([
    '3:3 no-timeout',
    '3:12 unreachable-target',
    '4:14 unhandled-failure',
    '4:14 unanswered-202',
    '5:3 dead-end',
    '6:3 unreachable',
    '7:11 unused-event',
  ]);
});

test('places are found in TypeScript too', () => {
  const source = readFileSync('examples/approval/approval.ts', 'utf8');
  const decoy = "defineMachine({ name: 'other', /* } */ states: { waiting: { x: '}' } } });\n";
  const textAt = (...path: (string | number)[]) => {
    const { line, column } = locateInModule(decoy + source, { name: 'approval', version: 1 })(path);
    return (decoy + source).split('\n')[line - 1].slice(column - 1);
  };
  expect(textAt('states', 'waiting')).toMatch(/^waiting: \{ timeout/);
  expect(textAt('transitions', 3, 'to')).toMatch(/^to: 'rejected'/);
  expect(textAt('hooks', 'screen', 'onFailure')).toMatch(/^onFailure/);
  expect(textAt('states', 'computed')).toMatch(/^states/);
});
