import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { convertChart } from '../../../src/convert/index.js';
import { faultsIn, started } from '../../support/machines/charts.js';

const xstate = (states: object, more = {}) =>
  JSON.stringify({ id: 'm', initial: Object.keys(states)[0], states, ...more }, undefined, 1);
const scxml = (inside: string) => `<scxml xmlns="http://www.w3.org/2005/07/scxml">\n${inside}\n</scxml>`;
const mermaid = (lines: string) => `stateDiagram-v2\n[*] --> a\n${lines}`;

function clean(text: string): string {
  const { yaml, gaps } = convertChart(text);
  expect(gaps).toEqual([]);
  return yaml;
}

/** The active leaves after each step. A number lets that many milliseconds pass. */
async function walk(text: string, ...steps: (string | number)[]): Promise<string[]> {
  const { machines, instance } = await started(clean(text));
  const seen = [];
  for (const step of steps) {
    await (typeof step === 'number' ? machines.advance(step) : instance.send(step));
    seen.push(instance.active.join());
  }
  return seen;
}

describe('XState', () => {
  const branch = (next: string) => ({
    initial: 'idle',
    states: { idle: { on: { go: 'busy' } }, busy: {} },
    on: { next },
  });

  test('names that repeat are made unique, and never take the name of another state', async () => {
    const text = xstate({ a: branch('b'), b: branch('a'), 'a.idle': {} });
    expect(Object.keys(parse(clean(text)).states.a.states)).toEqual(['a.idle-2', 'a.busy']);
    expect(await walk(text, 'go', 'next', 'go')).toEqual(['a.busy', 'b.idle', 'b.busy']);
  });

  test('a parallel machine ends when its regions have', async () => {
    const region = (event: string) => ({
      initial: 'x',
      states: { x: { on: { [event]: 'y' } }, y: { type: 'final' } },
    });
    const text = xstate({ p: region('one'), q: region('two') }, { type: 'parallel', initial: undefined });
    expect(await walk(text, 'one', 'two')).toEqual(['p.y,q.x', 'done']);
  });

  test('a row to its own state restarts the delay in version 4, and not in version 5', async () => {
    const states = { a: { after: { 1000: 'b' }, on: { poke: 'a' } }, b: {} };
    expect(await walk(xstate(states), 600, 'poke', 600)).toEqual(['a', 'a', 'b']);
    const old = xstate(states, { predictableActionArguments: true });
    expect(await walk(old, 600, 'poke', 600, 600)).toEqual(['a', 'a', 'a', 'b']);
  });

  test("users' names stay text", () => {
    const names = ['007', 'no', 'null', '*', 'TODO', 'a: b', '<<', '# c', 'todo', 'constructor', '__proto__'];
    const yaml = clean(
      xstate(Object.fromEntries(names.map((name) => [name, { on: { [`${name}!`]: null } }]))),
    );
    expect(faultsIn(yaml)).toEqual([]);
    expect(Object.keys(parse(yaml).states)).toEqual(
      names.map((name) => (/^(\*|TODO)$/.test(name) ? `${name}-2` : name)),
    );
  });
});

test('rows after one with an unknown key are kept, since that may be a guard', () => {
  const { yaml } = convertChart(xstate({ a: { on: { go: [{ target: 'a', when: 'x' }, 'b'] } }, b: {} }));
  expect(parse(yaml).transitions).toMatchObject([{ to: 'a', guard: 'TODO' }, { to: 'b' }]);
});

describe('SCXML', () => {
  test('done events, In() and events that share a prefix carry over', async () => {
    const text = scxml(`<parallel id="p">
      <state id="l"><state id="l1"><transition event="job" cond="In('r2')" target="l2"/></state><final id="l2"/></state>
      <state id="r"><state id="r1"><transition event="job.big" target="r2"/></state><final id="r2"/></state>
      <transition event="done.state.p" target="end"/>
    </parallel><final id="end"/>`);
    expect(await walk(text, 'job.big', 'job.big')).toEqual(['l1,r2', 'end']);
  });

  test("a prefix and an editor's own elements change nothing", () => {
    const text =
      '<s:scxml xmlns:s="http://www.w3.org/2005/07/scxml" xmlns:e="urn:e"><s:state id="a&amp;b" e:x="1"><e:box/></s:state></s:scxml>';
    expect(parse(clean(text)).states).toEqual({ 'a&b': {} });
  });
});

describe('Mermaid', () => {
  test('regions join at a bare arrow, and a labelled end becomes a state', async () => {
    const text = mermaid(
      'state a {\n[*] --> x\nx --> [*]: one\n--\n[*] --> y\ny --> z: two\nz --> [*]\n}\na --> b\nb --> c: after 2 minutes',
    );
    expect(await walk(text, 'one', 'two', 120_000)).toEqual(['end,y', 'b', 'c']);
  });

  test('commas, slashes and hyphens are parts of names', () => {
    const { transitions } = parse(clean(mermaid('a:::red-->in-use : POST /pay, or<br/>wait;')));
    expect(transitions).toEqual([{ from: 'a', event: 'POST /pay, or wait', to: 'in-use' }]);
  });
});

test.each([
  [xstate({ a: { on: { go: { target: 'a', cond: { type: 'isOk' } } } } }), 9, 'guard "isOk"'],
  [xstate({ a: { on: { go: { guard: null } } } }), 8, 'guard with no name'],
  [xstate({ a: { entry: ['log'] } }), 7, 'entry action "log"'],
  [xstate({ a: { invoke: { src: 'load', onDone: 'a' } } }), 6, 'actor "load"'],
  [xstate({ a: { after: { SLOW: 'a' } } }), 7, 'delay "SLOW"'],
  [xstate({ a: { activities: ['beep'] } }), 6, 'key "activities"'],
  [xstate({ a: { on: { '*': 'a' } } }), 7, 'wildcard'],
  [xstate({ a: { on: { go: 'nowhere' } } }), 7, 'target "nowhere"'],
  [xstate({ a: { type: 'final' } }), 1, 'is terminal'],
  [scxml('<state id="a"><onentry><script>x()</script></onentry></state>'), 2, '<script>'],
  [scxml('<state id="a"><transition event="e" cond="x &gt; 1"/></state>'), 2, 'condition "x > 1"'],
  [scxml('<state id="a"><transition event="e" guard="x"/></state>'), 2, 'attribute "guard"'],
  [
    scxml('<state id="a"><onexit><send event="e" target="#_parent"/></onexit></state>'),
    2,
    '<send event="e">',
  ],
  [scxml('<datamodel><data id="n" expr="f()"/></datamodel><state id="a"/>'), 2, '<data id="n">'],
  [mermaid('a --> b: pay [amount > 5]'), 3, 'guard "amount > 5"'],
  [mermaid('a --> b: pay / charge'), 3, 'action "charge"'],
  [mermaid('a --> b'), 3, 'has no label'],
  [mermaid('a: entry / beep'), 3, 'action "entry / beep"'],
  [mermaid('state c <<choice>>\na --> c: go\nc --> a: else\nc --> b: if big'), 6, 'guard "if big"'],
  [mermaid('state j <<join>>\na --> j: go'), 3, 'join "j"'],
  [mermaid('state f <<fork>>\na --> f: go\nf --> b\nf --> c'), 5, 'several states at once'],
  [mermaid('[*] --> b'), 3, 'second state to start in'],
  [`text\n\`\`\`mermaid\n${mermaid('a --> b')}\n\`\`\``, 5, 'has no label'],
])('gap %#: is listed at its place, and fails the check', (text, line, message) => {
  const { yaml, gaps } = convertChart(text);
  expect(gaps).toMatchObject([{ line, message: expect.stringContaining(message) }]);
  expect(faultsIn(yaml)).toEqual([expect.stringContaining(message)]);
  if (/guard "(?!guard)|condition|delay/.test(message))
    expect(faultsIn(yaml.replace(/^ *todo:.*\n/m, '')).join()).toContain('TODO');
});

test.each([
  ['', 'is empty'],
  ['flowchart TD\na --> b', 'This is not XState'],
  ['export default createMachine({ states: {} });', 'This is code'],
  ['initial: a\nstates: { a: {} }\ntransitions: []', 'statehouse check'],
  ['{ "id": "m", "states": { "a": {}, "a": {} } }', '"a" is given twice'],
  ['{ "id": "m", "states": { "a": { "on": 5 } } }', '"on" must be an object'],
  ['{ "id": "m", "states": { "a": ', 'not valid JSON'],
  ['{ "key": "m", "order": -1, "states": {}, "transitions": [] }', 'machine.config'],
  [scxml('<state id="a">'), 'not valid XML'],
  [`<!DOCTYPE scxml [<!ENTITY e SYSTEM "other.txt">]>${scxml('<state id="&e;"/>')}`, 'entity'],
  [`<!DOCTYPE scxml [<!ATTLIST state initial CDATA "x">]>${scxml('<state id="a"/>')}`, 'DOCTYPE'],
  [scxml('<state>'.repeat(30) + '</state>'.repeat(30)), 'over 20 levels'],
  [scxml('<state/>'.repeat(501)), 'over 500 states'],
  [mermaid('a:::red --> b c'), 'is not a line of a state diagram'],
  [mermaid('a -> b'), 'is not a line of a state diagram'],
  [mermaid('state a {\nb'), 'never closed'],
  [mermaid('a --> b: x; b --> c: y'), 'a line of its own'],
  [mermaid('a --> a: e\n'.repeat(20_001)), 'over 20000 transitions'],
])('refusal %# names its cause', (text, message) => {
  expect(() => convertChart(text)).toThrow(
    expect.objectContaining({ name: 'ChartError', message: expect.stringContaining(message) }),
  );
});
