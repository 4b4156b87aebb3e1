import type { ApiContext } from '../../../kit/index.js';
import { parseInput, quote, readJson } from '../../../kit/index.js';
import { invalid } from './answers.js';
import { fieldOf, type Patch, patchSchema } from './json-patch.js';
import { requireKnown } from './negotiation.js';
import { isObject } from './values.js';
import { FIELDS_SINCE } from './versions.js';

/** The request's patch, if it touches only `patchable` fields that its version has. */
export function readPatch(c: ApiContext, resource: string, patchable: readonly string[]): Patch {
  const patch = parseInput(patchSchema, readJson(c), 'The patch');
  const fields = patch.map(fieldOf);
  const fixed = fields.find((field) => !patchable.includes(field));
  if (fixed !== undefined)
    throw invalid(`${quote(fixed)} cannot be patched. These can: ${[...patchable].sort().join(', ')}.`);
  // As in Ironic, whose own tests rely on it, a path that leads inside a field is not held to its version.
  requireKnown(
    c,
    FIELDS_SINCE[resource],
    patch.map(({ path }) => path.slice(1)),
  );
  return patch;
}

/** The body of a request to create a resource, if it sets only fields that its version has. */
export function readNew(c: ApiContext, resource: string): unknown {
  const body = readJson(c) ?? {};
  const given = isObject(body) ? Object.keys(body).filter((field) => body[field] != null) : [];
  requireKnown(c, FIELDS_SINCE[resource], given);
  return body;
}

export function refuseAsInvalid(fault: string): never {
  throw invalid(fault);
}
