import { type Answer, failure, NO_CONTENT } from './answers.js';
import {
  addMember,
  type Document,
  type Documents,
  follow,
  keyOf,
  membersOf,
  ROOT,
  removeMember,
} from './documents.js';

/** Event subscriptions. They are kept, and no event is sent. */
export class Events {
  readonly #collection: Document | undefined;
  #made = 0;

  constructor(private readonly documents: Documents) {
    this.#collection = follow(documents, follow(documents, documents.get(ROOT)?.EventService)?.Subscriptions);
  }

  get subscriptions(): Document[] {
    return membersOf(this.documents, this.#collection);
  }

  /** Undefined unless the path is the collection. */
  post(path: string, body: Document = {}): Answer | undefined {
    if (!this.#collection || path !== keyOf(this.#collection['@odata.id'])) return undefined;
    if (!body.Destination) return failure(400, 'PropertyMissing', 'Destination is required.');
    const made = addMember(this.documents, this.#collection, `S${++this.#made}`, {
      ...body,
      HttpHeaders: [],
    });
    return { status: 201, headers: { location: made['@odata.id'] }, body: made };
  }

  /** Undefined unless the path is a subscription. */
  delete(path: string): Answer | undefined {
    if (!this.#collection || !this.subscriptions.some((each) => keyOf(each['@odata.id']) === path))
      return undefined;
    removeMember(this.documents, this.#collection, path);
    return NO_CONTENT;
  }
}
