import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

// Holds the import rules of docs/architecture.md.

const sources = ['src', 'functions'].flatMap((root) =>
  readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => posix.join(root, file.replaceAll('\\', '/'))),
);

interface Import {
  from: string;
  /** Our own files by their path, and packages by their name. */
  to: string;
  typesOnly: boolean;
}

const IMPORT = /(?:^(?:import|export) (type )?(?:[\w\s{},*$]+ from )?|\bimport\(\s*)'([^']+)'/gm;

const imports: Import[] = sources.flatMap((from) =>
  [...readFileSync(from, 'utf8').matchAll(IMPORT)].map(([, type, name]) => ({
    from,
    to: name.startsWith('.') ? posix.join(posix.dirname(from), name).replace(/\.js$/, '.ts') : name,
    typesOnly: type !== undefined,
  })),
);
const ours = imports.filter(({ to }) => /^(src|functions)\//.test(to));

/** `runtime` for a file below src/runtime. Each feature and product is a part of its own. */
const partOf = (file: string) => /^(?:src\/)?((?:features\/|products\/)?[^/]+)/.exec(file)![1];
const layerOf = (file: string) => partOf(file).split('/')[0];

const exported = Object.values<any>(JSON.parse(readFileSync('package.json', 'utf8')).exports).flatMap(
  (entry) => entry.default?.replace('./dist/', '').replace(/\.js$/, '.ts') ?? [],
);

type Rule = (edge: Import) => boolean;
const layers =
  (...names: string[]): Rule =>
  ({ to }) =>
    ['base', ...names].includes(layerOf(to));
const either =
  (...rules: Rule[]): Rule =>
  (edge) =>
    rules.some((rule) => rule(edge));
const typesIn =
  (files: RegExp): Rule =>
  ({ to, typesOnly }) =>
    typesOnly && files.test(to);

const PURE_BASE = /^src\/base\/(backoff|duration|errors|extend|faults|group-by|hash|json|text|time)\.ts$/;
const UP_TO_KIT = ['core', 'diagrams', 'net', 'store', 'runtime', 'definitions', 'kit'];
const assembly = layers(...UP_TO_KIT, 'features', 'products', 'app');

/** What each folder may import from outside itself. */
const RULES: Record<string, Rule> = {
  base: () => false,
  core: ({ to }) => PURE_BASE.test(to),
  diagrams: layers('core'),
  net: layers(),
  store: either(layers(), typesIn(/^src\/core\//)),
  runtime: layers('core', 'store'),
  definitions: layers('core', 'store', 'net'),
  convert: layers('core', 'definitions'),
  kit: layers(...UP_TO_KIT),
  features: layers(...UP_TO_KIT, 'features'),
  products: ({ to }) => exported.includes(to) && layerOf(to) !== 'functions',
  app: assembly,
  functions: assembly,
  host: layers('store'),
  client: either(layers('core'), typesIn(/^src\/(features\/\w+\/[\w-]*schemas\.ts|definitions\/)/)),
  testing: either(layers('core', 'runtime', 'definitions'), typesIn(/^src\/client\//)),
  cli: () => true,
  'index.ts': layers('core', 'diagrams', 'definitions'),
};

const show = ({ from, to }: Import) => `${from} imports ${to}`;

function reachedFrom(start: (file: string) => boolean, edges: Import[]): string[] {
  const reached = new Set(sources.filter(start));
  for (const file of reached) for (const { from, to } of edges) if (from === file) reached.add(to);
  return [...reached];
}

/** The first cycle found, as the path around it. */
function cycleIn(edges: [string, string][]): string[] | undefined {
  const done = new Set<string>();
  function visit(node: string, path: string[]): string[] | undefined {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    if (done.has(node)) return undefined;
    done.add(node);
    for (const [from, to] of edges) {
      const cycle = from === node && visit(to, [...path, node]);
      if (cycle) return cycle;
    }
  }
  return edges.map(([from]) => visit(from, [])).find(Boolean);
}

test('every import is seen, and leads to a file', () => {
  const written = sources.flatMap(
    (file) => readFileSync(file, 'utf8').match(/(from |import\(\s*)'\./g) ?? [],
  );
  expect(ours).toHaveLength(written.length);
  expect(ours.filter(({ to }) => !sources.includes(to)).map(show)).toEqual([]);
});

test('every folder has a rule', () => {
  expect([...new Set(sources.map(layerOf))].sort()).toEqual(Object.keys(RULES).sort());
});

test('each folder imports only what its rule allows', () => {
  const crossing = ours.filter(({ from, to }) => partOf(from) !== partOf(to));
  expect(crossing.filter((edge) => !RULES[layerOf(edge.from)](edge)).map(show)).toEqual([]);
});

test('no files import each other in a circle, not even for types', () => {
  expect(cycleIn(ours.map(({ from, to }) => [from, to]))).toBeUndefined();
});

test('nor do any folders, features or products', () => {
  const edges = ours.map(({ from, to }): [string, string] => [partOf(from), partOf(to)]);
  expect(cycleIn(edges.filter(([from, to]) => from !== to))).toBeUndefined();
});

test('the core loads no package but zod, and reads no clock', () => {
  const reached = reachedFrom((file) => file.startsWith('src/core/'), imports);
  expect(reached.filter((name) => !name.startsWith('src/'))).toEqual(['zod']);
  const impure = /Date\.now|new Date\(\)|performance\.|Math\.random|setTimeout|process\./;
  expect(reached.filter((file) => sources.includes(file) && impure.test(readFileSync(file, 'utf8')))).toEqual(
    [],
  );
});

test('only the Durable driver and the triggers know the Durable SDK', () => {
  const folders = imports
    .filter(({ to }) => to === 'durable-functions')
    .map(({ from }) => posix.dirname(from));
  expect([...new Set(folders)].sort()).toEqual(['functions', 'src/runtime/durable']);
});

test('the function app never reaches the embedded host or a command', () => {
  const reached = reachedFrom((file) => file === 'functions/index.ts', ours);
  expect(reached).toContain('src/store/sqlite/index.ts');
  expect(reached.filter((name) => /^src\/(host|(kit\/|products\/\w+\/)?cli)\//.test(name))).toEqual([]);
});
