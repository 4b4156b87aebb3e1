import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { buildMachine, describeMachine, start, step } from '../../../src/index.js';

// Random charts, run here and in XState, must enter and leave the same states in the same order.

const EVENTS = ['x', 'y', 'z'];

interface Node {
  name: string;
  parent?: Node;
  kind: 'leaf' | 'compound' | 'parallel' | 'shallow' | 'deep';
  inside: Node[];
}

const isHistory = ({ kind }: Node) => kind === 'shallow' || kind === 'deep';
const lineOf = (node: Node): Node[] => (node.parent ? [node, ...lineOf(node.parent)] : [node]);
const below = (node: Node): Node[] => node.inside.flatMap((inner) => [inner, ...below(inner)]);

function chartFrom(numbers: number[]) {
  let used = 0;
  const roll = (sides: number) => numbers[used++ % numbers.length] % sides;
  let count = 0;
  function grow(depth: number, parent?: Node): Node {
    const kind = !parent
      ? 'compound'
      : depth > 3
        ? 'leaf'
        : (['leaf', 'leaf', 'compound', 'compound', 'parallel'] as const)[roll(5)];
    const node: Node = { name: `s${count++}`, parent, kind, inside: [] };
    if (kind !== 'leaf')
      for (let left = 2 + roll(2); left > 0; left--) node.inside.push(grow(depth + 1, node));
    if (kind === 'compound' && parent && roll(3) === 0)
      node.inside.push({ name: `s${count++}`, parent: node, kind: roll(2) ? 'deep' : 'shallow', inside: [] });
    return node;
  }
  const root = grow(0);
  const nodes = below(root);
  const rows = nodes
    .filter((node) => !isHistory(node))
    .flatMap((from) =>
      EVENTS.flatMap((event) =>
        Array.from({ length: [0, 0, 1, 2][roll(4)] }, (_, index) => ({ from, event, index })),
      ),
    )
    .map((row) => ({
      ...row,
      to: nodes[roll(nodes.length)],
      reenter: roll(4) === 0,
      guard: row.index === 0 ? roll(3) : 2,
    }))
    .filter(isCommonGround);
  return {
    root,
    rows: rows.filter(
      (row) =>
        row.index === 0 ||
        !rows.some(
          (first) =>
            first.from === row.from && first.event === row.event && first.index === 0 && first.guard === 2,
        ),
    ),
  };
}

/** Leaves out the rows on which XState differs from SCXML, and those where we exit nothing by design. */
function isCommonGround({ from, to, reenter }: { from: Node; to: Node; reenter: boolean }): boolean {
  const isInside = to !== from && lineOf(to).includes(from);
  const around = lineOf(from)
    .slice(1)
    .find((node) => lineOf(to).slice(1).includes(node))!;
  // A row to its own state, or to the active leaf, is a self-loop here.
  if (!reenter && (to === from || (isInside && to.kind === 'leaf'))) return false;
  // XState finds the domain of a row to a history state by what that remembers.
  if (isHistory(to) && lineOf(from).includes(to.parent!)) return false;
  // XState never tries a parent's row once any region has its own, even if a third region's then overrules that.
  const isParallel = ({ kind }: Node) => kind === 'parallel';
  if ([from, ...below(from)].some(isParallel) && lineOf(from).slice(1).some(isParallel)) return false;
  // XState does not leave a parallel state for a row between its regions.
  return (isInside && !reenter) || around.kind !== 'parallel';
}

function both({ root, rows }: ReturnType<typeof chartFrom>, turn: () => number) {
  const logs = { ours: [] as string[], theirs: [] as string[] };
  const guardOf = (guard: number) => (guard === 2 ? undefined : () => turn() % 2 === guard);
  const inside = (node: Node, stateOf: (node: Node) => object) => ({
    ...(node.kind === 'compound' && { initial: node.inside[0].name }),
    ...(node.kind !== 'leaf' && {
      states: Object.fromEntries(node.inside.map((inner) => [inner.name, stateOf(inner)])),
    }),
  });
  const log = (side: keyof typeof logs, text: string) => () => void logs[side].push(text);
  const ourState = (node: Node): object =>
    isHistory(node)
      ? { history: node.kind }
      : {
          parallel: node.kind === 'parallel',
          enter: log('ours', `+${node.name}`),
          exit: log('ours', `-${node.name}`),
          ...inside(node, ourState),
        };
  const theirRows = (node: Node, event: string) =>
    rows.flatMap((row, index) =>
      row.from === node && row.event === event
        ? {
            target: `#${row.to.name}`,
            reenter: row.reenter,
            guard: guardOf(row.guard),
            actions: log('theirs', `row ${index}`),
          }
        : [],
    );
  const theirState = (node: Node): object =>
    isHistory(node)
      ? { id: node.name, type: 'history', history: node.kind }
      : {
          id: node.name,
          ...(node.kind === 'parallel' && { type: 'parallel' }),
          entry: log('theirs', `+${node.name}`),
          exit: log('theirs', `-${node.name}`),
          on: Object.fromEntries(EVENTS.map((event) => [event, theirRows(node, event)])),
          ...inside(node, theirState),
        };
  const ours = buildMachine({
    name: 'random',
    ...(inside(root, ourState) as any),
    events: Object.fromEntries(EVENTS.map((event) => [event, {}])),
    transitions: rows.map(({ from, event, to, reenter, guard }, index) => ({
      from: from.name,
      event,
      to: to.name,
      reenter,
      guard: guardOf(guard),
      action: log('ours', `row ${index}`),
    })),
  });
  return { logs, ours, theirs: createActor(createMachine(inside(root, theirState) as any)) };
}

const leavesIn = (value: any): string[] =>
  typeof value === 'string'
    ? [value]
    : Object.entries<any>(value).flatMap(([name, inner]) =>
        Object.keys(inner).length === 0 ? name : leavesIn(inner),
      );

const charts = fc.array(fc.noBias(fc.nat(1_000_000)), { minLength: 401, maxLength: 401 }).map(chartFrom);
const runs = { seed: 20_261_230, numRuns: Number(process.env.CHARTS ?? 200), endOnFailure: true };

test('random charts run as they do in XState', () => {
  let withSeveralRows = 0;
  fc.assert(
    fc.property(
      charts,
      fc.array(fc.constantFrom(...EVENTS), { minLength: 20, maxLength: 20 }),
      (chart, events) => {
        let turn = 0;
        const { logs, ours, theirs } = both(chart, () => turn);
        let { snapshot }: any = start(ours, {}, 0);
        theirs.start();
        for (const type of events) {
          turn++;
          const result = step(ours, JSON.parse(JSON.stringify(snapshot)), type, turn);
          if (result.ok) snapshot = result.snapshot;
          else expect(result.code).toMatch(/^(not-allowed|guard)$/);
          theirs.send({ type });
          if (logs.ours.filter((line) => line.startsWith('row')).length > 1) withSeveralRows++;
          expect(logs.ours.splice(0)).toEqual(logs.theirs.splice(0));
          expect((snapshot.active ?? [snapshot.state]).toSorted()).toEqual(
            leavesIn(theirs.getSnapshot().value).sort(),
          );
        }
      },
    ),
    runs,
  );
  expect(withSeveralRows).toBeGreaterThan(0);
});

test("a chart's description builds the same chart again", () => {
  fc.assert(
    fc.property(charts, ({ root, rows }) => {
      const description = describeMachine(
        both({ root, rows: rows.filter(({ guard }) => guard === 2) }, () => 0).ours,
      );
      expect(describeMachine(buildMachine(description as any))).toEqual(description);
    }),
    { ...runs, numRuns: 30 },
  );
});
