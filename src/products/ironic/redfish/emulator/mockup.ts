import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { type Documents, keyOf, ROOT } from './documents.js';

/** Reads a capture as DMTF's Mockup Creator writes it: an index.json for each resource. */
export function loadMockup(folder: string): Documents {
  const root = [join(folder, ROOT), folder].find((path) => existsSync(join(path, 'index.json')));
  if (!root) throw new Error(`${folder} is not a Redfish mockup: it has no redfish/v1/index.json`);
  const documents: Documents = new Map();
  for (const file of readdirSync(root, { recursive: true, encoding: 'utf8' })) {
    if (basename(file) !== 'index.json') continue;
    const path = keyOf(`${ROOT}/${dirname(file).replaceAll(sep, '/')}`.replace(/\/\.$/, ''));
    try {
      documents.set(path, JSON.parse(new TextDecoder().decode(readFileSync(join(root, file)))));
    } catch (error) {
      throw new Error(`${join(root, file)} is not JSON: ${(error as Error).message}`);
    }
  }
  return documents;
}
