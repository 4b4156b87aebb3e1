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
