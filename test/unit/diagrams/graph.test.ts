import { instance } from '@viz-js/viz';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { buildMachine, type Machine } from '../../../src/core/index.js';
import { toDot, toMermaid, toSvg } from '../../../src/diagrams/index.js';
import { layOut } from '../../../src/diagrams/layout.js';
import { planOf } from '../../../src/diagrams/plan.js';
import { AWKWARD_NAMES, awkwardMachine } from '../../support/dashboard/samples.js';

const viz = await instance();

function machineOf(states: string[], rows: [from: string, event: string, to: string][]): Machine {
  return buildMachine({
    name: 'sample',
    initial: states[0]!,
    states: Object.fromEntries(states.map((name) => [name, {}])),
    transitions: rows.map(([from, event, to]) => ({ from, event, to, replace: true })),
  });
}

const ring = (names: string[]) =>
  machineOf(
    names,
    names.map((name, index) => [name, name, names[(index + 1) % names.length]!]),
  );
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `s${index}`);
const chain = (states: string[]) => states.slice(1).map((to, index) => [states[index], 'next', to]) as any[];
const decode = (text: string, code: RegExp) => text.replace(code, (_, point) => String.fromCodePoint(point));

/** The text that Graphviz itself draws for each node and edge. */
function drawnByGraphviz(machine: Machine) {
  const svg = viz.renderString(toDot(machine), { format: 'svg' });
  const codes = { lt: 60, gt: 62, quot: 34, amp: 38, '#160': 32 } as Record<string, number>;
  const texts = (kind: string) =>
    [...svg.matchAll(new RegExp(`class="${kind}">(?:(?!</g>).)*?<text[^>]*>(.*?)</text>`, 'gs'))].map(
      ([, text]) =>
        text!.replace(/&(#?(\w+));/g, (_, name, digits) => String.fromCodePoint(codes[name] ?? digits)),
    );
  return { states: texts('node'), events: texts('edge') };
}

function readMermaid(machine: Machine) {
  const source = toMermaid(machine);
  const texts = (line: RegExp) =>
    [...source.matchAll(line)].map(([, text]) => {
      expect(text!.replace(/#\d+;/g, '')).toMatch(/^[\p{L}\p{N} ()._-]*$/u);
      return decode(text!, /#(\d+);/g);
    });
  return { states: texts(/^ {2}state "(.*)" as s\d+$/gm), events: texts(/^ {2}s\d+ --> s\d+: (.*)$/gm) };
}

async function readSvg(machine: Machine) {
  const svg = await toSvg(machine);
  const tags = new Set([...svg.matchAll(/<\/?([^\s>/]*)/g)].map(([, tag]) => tag));
  for (const tag of tags) expect('svg title rect g path polygon circle text tspan'.split(' ')).toContain(tag);
  const texts = (part: RegExp) =>
    [...svg.matchAll(part)].map(([, inner]) => decode(inner!.replace(/<[^>]*>/g, ''), /&#(\d+);/g));
  return {
    states: texts(/<text class="name"[^>]*>(.*?)<\/text>/gs),
    events: texts(/<polygon[^>]*>(<text.*?)<\/g>/gs),
  };
}

describe.each([
  ['DOT', drawnByGraphviz],
  ['Mermaid', readMermaid],
  ['SVG', readSvg],
])('names stay text in %s', (_format, read) => {
  async function expectNames(machine: Machine, names: string[]) {
    const { states, events } = await read(machine);
    expect(states.toSorted()).toEqual(names.toSorted());
    expect(events.toSorted()).toEqual(names.toSorted());
  }

  test('HTML, quotes, backslashes and Chinese', () =>
    expectNames(buildMachine({ name: 'awkward', ...awkwardMachine() }), AWKWARD_NAMES));

  test('any mix of syntax', async () => {
    const unit = fc.constantFrom(...'<>&;#"\'\\/{}[]|:%*_-$` nNlG35状é😀', '&lt;', '-->', 'direction LR');
    const name = fc.string({ unit, minLength: 1, maxLength: 8 }).filter((text) => text === text.trim());
    await fc.assert(
      fc.asyncProperty(fc.uniqueArray(name, { minLength: 2, maxLength: 3 }), (names) =>
        expectNames(ring(names), names),
      ),
      { seed: 7, numRuns: 60 },
    );
  });
});

test('Mermaid is given no leading dash, which it would draw as a bullet', () => {
  const source = toMermaid(ring(['- item', 'call-back']));
  expect(source).toContain('state "#45; item" as s0');
  expect(source).toContain('s1 --> s0: call-back');
});

describe('the picture', () => {
  test('writes self-loops in their state, and lists them all in its tooltip', async () => {
    const loops = numbered(12).map((event) => ['busy', `LATE_${event}`, 'busy']) as any[];
    const machine = machineOf(['idle', 'busy'], [['idle', 'go', 'busy'], ['idle', 'ping', 'idle'], ...loops]);
    const { boxes, arrows } = planOf(machine);
    expect(arrows.map(({ labels }) => labels)).toEqual([['go']]);
    expect(boxes.map(({ notes }) => notes)).toEqual([['↻ ping'], ['↻ 12 events']]);
    for (const source of [await toSvg(machine), toDot(machine), toMermaid(machine)])
      for (const [, event] of loops) expect(source).toContain(event);
  });

  test('draws an exit that every state shares once, and writes it in the other boxes', () => {
    const states = numbered(15);
    const crashes = states.map((from) => [from, 'crash', 'broken']);
    const { boxes, arrows } = planOf(machineOf([...states, 'broken'], [...chain(states), ...crashes]));
    expect(arrows.filter(({ to }) => to === 'broken').map(({ from }) => from)).toEqual(['s0']);
    expect(boxes.filter(({ notes }) => notes.includes('crash → broken'))).toHaveLength(14);
  });

  test.each([
    [500, 19_000, 0],
    [100, 2000, 99],
    [20, 2000, 120],
  ])('gives the layout of %i states and %i rows at most %i arrows', async (size, rows, arrows) => {
    const states = numbered(size);
    const pairs = fc.sample(fc.tuple(fc.constantFrom(...states), fc.constantFrom(...states)), {
      seed: 1,
      numRuns: rows,
    });
    const machine = machineOf(states, [
      ...chain(states),
      ...pairs.map(([from, to], index) => [from, `e${index}`, to]),
    ]);
    const svg = await toSvg(machine);
    expect(svg.match(/data-state=/g)).toHaveLength(size);
    expect(svg.match(/data-from=/g)?.length ?? 0).toBeLessThanOrEqual(arrows);
  });

  test('shows every state inside the frame, with no two overlapping', async () => {
    const index = fc.nat({ max: 11 });
    await fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 1, max: 12 }),
        fc.array(fc.tuple(index, index), { maxLength: 30 }),
        async (size, pairs) => {
          const states = numbered(size).map((name, n) => name + '状态 long'.repeat(n % 4));
          const rows = pairs.map(([from, to], n) => [
            states[from % size],
            `e${n % 5}`,
            states[to % size],
          ]) as any[];
          const { boxes, width, height } = await layOut(planOf(machineOf(states, rows)));
          expect(boxes).toHaveLength(size);
          for (const box of boxes) {
            const [x, y] = box.centre;
            expect(Math.min(x, width - x) - box.width / 2).toBeGreaterThan(-1);
            expect(Math.min(y, height - y) - box.height / 2).toBeGreaterThan(-1);
            const touching = boxes.filter(
              (other) =>
                Math.abs(other.centre[0] - x) < (other.width + box.width) / 2 &&
                Math.abs(other.centre[1] - y) < (other.height + box.height) / 2,
            );
            expect(touching).toEqual([box]);
          }
        },
      ),
      { seed: 7, numRuns: 30 },
    );
  });
});
