import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

const sources = ['src', 'functions'].flatMap((root) =>
  readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => posix.join(root, file.replaceAll('\\', '/'))),
);

/** Our own files by their path, and packages by their name. */
function importsOf(file: string): string[] {
  return [
    ...readFileSync(file, 'utf8').matchAll(/(?:^(?:import|export|\}) [^'\n]*from |import\()'([^']+)'/gm),
  ].map(([, name]) =>
    name.startsWith('.') ? posix.join(posix.dirname(file), name).replace(/\.js$/, '.ts') : name,
  );
}

function importsFrom(folder: RegExp): string[] {
  return [...new Set(sources.filter((file) => folder.test(file)).flatMap(importsOf))];
}

test('the core imports nothing but itself, zod and Graphviz', () => {
  expect(
    importsFrom(/^src\/fsm\//)
      .filter((name) => !name.startsWith('src/fsm/'))
      .sort(),
  ).toEqual(['@viz-js/viz', 'zod']);
});

test('the entity and the stores build only on the core and the base', () => {
  const folders = importsFrom(/^src\/(durable|store|base)\//).flatMap(
    (name) => /^src\/(\w+)/.exec(name)?.[1] ?? [],
  );
  expect([...new Set(folders)].sort()).toEqual(['base', 'durable', 'fsm', 'store']);
});

test('the API and the network layer know no particular machine', () => {
  const imports = importsFrom(/^src\/(api|net)\//);
  expect(imports).toContain('src/fsm/index.ts');
  expect(imports.filter((name) => /^src\/(ironic|redfish|yarn)\//.test(name))).toEqual([]);
});

test('the function app never reaches the embedded host', () => {
  const reached = new Set(['functions/index.ts']);
  for (const file of reached)
    if (sources.includes(file)) for (const name of importsOf(file)) reached.add(name);
  expect(reached).toContain('src/store/sqlite/index.ts');
  expect([...reached].filter((name) => name.startsWith('src/host/'))).toEqual([]);
});

test('only the command line imports the command line', () => {
  const isCli = (name: string) => name.startsWith('src/cli/');
  expect(importsFrom(/^src\/cli\//).filter(isCli)).toContain('src/cli/output.ts');
  expect(importsFrom(/^(?!src\/cli\/)/).filter(isCli)).toEqual([]);
});
