// biome-ignore lint/suspicious/noExplicitAny: captured documents have no fixed shape
export type Document = Record<string, any>;

/** Resources by path, without a trailing slash. */
export type Documents = Map<string, Document>;

export const ROOT = '/redfish/v1';

export const linkTo = (path: string): Document => ({ '@odata.id': path });

export const keyOf = (path: string): string => path.replace(/\?.*$/, '').replace(/\/+$/, '');

export const follow = (documents: Documents, link: Document | undefined): Document | undefined =>
  documents.get(keyOf(link?.['@odata.id'] ?? ''));

export const membersOf = (documents: Documents, link: Document | undefined): Document[] =>
  (follow(documents, link)?.Members ?? []).flatMap((member: Document) => follow(documents, member) ?? []);

/** Stores a new resource, and lists it in a collection. */
export function addMember(
  documents: Documents,
  collection: Document,
  id: string,
  fields: Document,
): Document {
  const path = `${keyOf(collection['@odata.id'])}/${id}`;
  const document = { ...linkTo(path), Id: id, Name: id, ...fields };
  documents.set(path, document);
  collection.Members = [...(collection.Members ?? []), linkTo(path)];
  collection['Members@odata.count'] = collection.Members.length;
  return document;
}

export function removeMember(documents: Documents, collection: Document, path: string): void {
  documents.delete(path);
  collection.Members = collection.Members.filter((link: Document) => keyOf(link['@odata.id']) !== path);
  collection['Members@odata.count'] = collection.Members.length;
}
