import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { Machine } from '../core/index.js';

let hooks: true | undefined;
let typeScript: Promise<void> | undefined;

export function isModule(file: string): boolean {
  return /\.[cm]?[jt]s$/i.test(file);
}

/** Makes Node ready to import a user's module: TypeScript too, and in a folder with no packages. */
export async function prepareImport(file: string): Promise<void> {
  if (!hooks) register('./module-hooks.js', import.meta.url);
  hooks = true;
  if (!/ts$/i.test(file)) return;
  typeScript ??= enableTypeScript();
  await typeScript;
}

/** Every machine that a module exports, alone or in a list. */
export async function importMachines(file: string): Promise<Machine[]> {
  await prepareImport(file);
  const machines = [...new Set(machinesIn(await import(pathToFileURL(file).href).catch(explain)))];
  if (machines.length === 0) throw new Error('it exports no machine. Export what defineMachine returns');
  return machines;
}

function explain(error: NodeJS.ErrnoException): never {
  const missing = /^Cannot find (?:module|package) '([\w@][^':]*)'/.exec(error.message)?.[1];
  if (missing) throw new Error(`it needs the package "${missing}". Add it with npm install, beside the file`);
  throw error;
}

async function enableTypeScript(): Promise<void> {
  const tsx = await import('tsx/esm/api').catch(() => {
    throw new Error('this installation runs JavaScript only. Compile the file first');
  });
  tsx.register({ tsconfig: false });
}

/** CommonJS puts its exports under `default`. */
function machinesIn(value: unknown, depth = 0): Machine[] {
  if (typeof value !== 'object' || value === null || depth > 3) return [];
  if ('states' in value && value.states instanceof Map) return [value as Machine];
  return Object.values(value).flatMap((inner) => machinesIn(inner, depth + 1));
}
