// npm run zip [-- --out FILE --machines FOLDER --no-build]
// Builds the deployment zip from the installed packages, and leaves its contents in .cache/function-app for azd.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, posix, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { zipSync } from 'fflate';
import { importedPackages, readManifest, withDependencies } from './packages.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const STAGE = join(ROOT, '.cache/function-app');
const NOT_ON_AZURE = /^src\/(host|store\/sqlite|testing|(kit\/|products\/\w+\/)?cli)\//;
// The app asks for this only to load a machine written in TypeScript.
const LEFT_OUT = ['tsx'];
const NEVER_RUN = /(^|\/)node_modules\/|\.(map|d\.[cm]?ts)$/;
const SCRIPT = /\.[cm]?js$/;

/** Contents by path in the zip. */
type Files = Record<string, Uint8Array>;

function readFolder(folder: string, into: string, wanted: (path: string) => boolean = () => true): Files {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((path) => path.replaceAll(sep, '/'))
    .filter((path) => wanted(path) && statSync(join(folder, path)).isFile());
  return Object.fromEntries(
    paths.sort().map((path) => [posix.join(into, path), readFileSync(join(folder, path))]),
  );
}

function readMachines(given: string | undefined): Files {
  const folder = given ? resolve(given) : join(ROOT, 'machines');
  if (!existsSync(folder)) {
    if (given) throw new Error(`There is no folder ${folder}.`);
    return {};
  }
  const files = readFolder(folder, 'machines', (path) => !/(^|\/)(node_modules\/|\.)/.test(path));
  const compiled = (path: string): boolean => path.replace(/(\.d)?\.([cm]?)ts$/, '.$2js') in files;
  const uncompiled = Object.keys(files).find((path) => !compiled(path));
  if (uncompiled)
    throw new Error(`Azure runs JavaScript only. Compile ${uncompiled} to a .js file beside it.`);
  return files;
}

function collect(machines: Files): Files {
  const { name, version, license, type, main, exports } = readManifest(ROOT);
  const own = {
    ...readFolder(join(ROOT, 'dist'), 'dist', (path) => !NOT_ON_AZURE.test(path) && !NEVER_RUN.test(path)),
    ...machines,
  };
  const imported = Object.entries(own)
    .filter(([path]) => SCRIPT.test(path))
    .flatMap(([, source]) => importedPackages(source.toString()));
  const needed = [...new Set(imported)].filter((each) => ![name, ...LEFT_OUT].includes(each)).sort();
  const packages = [...withDependencies(ROOT, needed)].map((folder) =>
    readFolder(join(ROOT, folder), folder.replaceAll(sep, '/'), (path) => !NEVER_RUN.test(path)),
  );
  const dependencies = Object.fromEntries(
    needed.map((each) => [each, readManifest(join(ROOT, 'node_modules', each)).version]),
  );
  // With `name` and `exports`, a machine in the zip can import 'statehouse'.
  const manifest = { name, version, license, type, main, exports, dependencies };
  return Object.assign(own, ...packages, {
    'package.json': Buffer.from(JSON.stringify(manifest, null, 2)),
    'host.json': readFileSync(join(ROOT, 'host.json')),
    LICENSE: readFileSync(join(ROOT, 'LICENSE')),
  });
}

function write(file: string, contents: Uint8Array): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, contents);
}

try {
  const { values } = parseArgs({
    options: {
      out: { type: 'string', default: 'statehouse.zip' },
      machines: { type: 'string' },
      'no-build': { type: 'boolean' },
    },
  });
  if (!values['no-build']) execSync('npm run --silent build', { cwd: ROOT, stdio: 'inherit' });
  const files = collect(readMachines(values.machines));
  rmSync(STAGE, { recursive: true, force: true });
  for (const [path, contents] of Object.entries(files)) write(join(STAGE, path), contents);
  // Without a Unix mode, some tools unpack files that nobody may read.
  const zip = zipSync(files, { os: 3, attrs: 0o100644 << 16 });
  write(resolve(values.out), zip);
  console.log(
    `Wrote ${values.out}: ${Object.keys(files).length} files, ${(zip.length / 1e6).toFixed(1)} MB.`,
  );
} catch (error) {
  console.error((error as Error).message);
  process.exit(1);
}
