import { type Instance, type InstanceReader, Problem, quote } from '../../../kit/index.js';
import { conflict, invalid } from './answers.js';
import { isName, isUuid } from './values.js';
import { SINCE } from './versions.js';

/** Finds a resource by its UUID or, if it has names, by its name. In older versions either may end in `.json`. */
export async function findByIdent<Data>(
  reader: InstanceReader<string, Data>,
  ident: string,
  { noun, named }: { readonly noun: string; readonly named?: boolean },
  version: number,
): Promise<Instance<string, Data> | undefined> {
  const bare = version < SINCE.exactIdents ? ident.replace(/\.json$/, '') : ident;
  if (isUuid(bare)) return reader.find(bare.toLowerCase());
  if (!named || !isName(ident))
    throw invalid(`${quote(ident)} is not the UUID${named ? ' or name' : ''} of a ${noun}.`);
  const exact = await reader.findUnique('name', ident);
  return exact ?? (bare === ident ? undefined : reader.findUnique('name', bare));
}

/** For `catch`: words a taken id or unique value as Ironic does, since clients look for "already exists". */
export function explainDuplicate(noun: string, id: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Problem)) throw error;
    const subject = `${/^[aeiou]/.test(noun) ? 'An' : 'A'} ${noun}`;
    if (error.code === 'exists') throw conflict(`${subject} with UUID ${id} already exists.`);
    if (error.code !== 'not-unique') throw error;
    const { kind, value, owner } = error.options.fields ?? {};
    throw conflict(`${subject} with ${kind} ${quote(String(value))} already exists: ${owner}.`);
  };
}
