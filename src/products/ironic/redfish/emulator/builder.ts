import { type Document, type Documents, linkTo } from './documents.js';
import type { Quirk } from './quirks.js';

/** Collects a BMC's documents. Each method gives the link to what it has added. */
export class Builder {
  readonly documents: Documents = new Map();

  constructor(private readonly quirks: readonly Quirk[] = []) {}

  has(quirk: Quirk): boolean {
    return this.quirks.includes(quirk);
  }

  add(path: string, document: Document): Document {
    const Id = path.replace(/^.*\//, '');
    this.documents.set(path, { ...linkTo(path), Id, Name: Id, ...document });
    return linkTo(path);
  }

  collection(path: string, members: [string, Document][], fields: Document = {}): Document {
    const Members = members.map(([id, document]) => this.add(`${path}/${id}`, document));
    return this.add(path, { Members, 'Members@odata.count': Members.length, ...fields });
  }
}
