import { type Answer, failure, NO_CONTENT } from './answers.js';
import { type Document, type Documents, follow, keyOf } from './documents.js';
import type { Jobs } from './jobs.js';
import type { Quirk } from './quirks.js';

/** A system's BIOS settings. A change is pending until the next boot. */
export class Bios {
  readonly #current: Document | undefined;
  readonly #pending: Document | undefined;
  readonly #defaults: Document;
  #changes: Document = {};
  #isInJob = false;

  constructor(
    system: Document,
    documents: Documents,
    private readonly jobs: Jobs,
    private readonly quirks: Set<Quirk>,
  ) {
    this.#current = follow(documents, system.Bios);
    this.#pending = follow(documents, this.#current?.['@Redfish.Settings']?.SettingsObject);
    this.#defaults = { ...this.#current?.Attributes };
  }

  get settings(): Document {
    return this.#current?.Attributes ?? {};
  }

  /** Undefined unless the document is its settings object. */
  patch(document: Document, body: Document): Answer | undefined {
    if (document !== this.#pending) return undefined;
    const changes: Document = body.Attributes ?? {};
    for (const [name, value] of Object.entries(changes)) {
      if (!Object.hasOwn(this.settings, name))
        return failure(400, 'PropertyUnknown', `${name} is not an attribute.`);
      if (typeof value !== typeof (this.settings[name] ?? ''))
        return failure(400, 'PropertyValueTypeError', `The value of ${name} has the wrong type.`);
    }
    const makesJob = this.quirks.has('bios-jobs') && body['@Redfish.SettingsApplyTime'];
    const answer = makesJob
      ? this.jobs.start({ target: document['@odata.id'], isStaged: true, finish: () => void this.#apply() })
      : NO_CONTENT;
    if (answer.status >= 400) return answer;
    this.#isInJob = this.quirks.has('bios-jobs');
    Object.assign(this.#changes, changes);
    document.Attributes = { ...document.Attributes, ...this.#readable(changes) };
    return answer;
  }

  /** Undefined unless the path is its action. */
  post(path: string): Answer | undefined {
    if (!this.#current || path !== keyOf(this.#current.Actions?.['#Bios.ResetBios']?.target ?? ''))
      return undefined;
    this.#current.ResetBiosToDefaultsPending = true;
    return NO_CONTENT;
  }

  booted(): void {
    if (this.#current?.ResetBiosToDefaultsPending)
      Object.assign(this.#current, { Attributes: { ...this.#defaults }, ResetBiosToDefaultsPending: false });
    if (!this.#isInJob) this.#apply();
  }

  #apply(): void {
    if (!this.quirks.has('changes-dropped')) Object.assign(this.settings, this.#readable(this.#changes));
    if (this.#pending && Object.keys(this.#changes).length > 0) this.#pending.Attributes = {};
    this.#changes = {};
    this.#isInJob = false;
  }

  /** A password stays null. */
  #readable(changes: Document): Document {
    return Object.fromEntries(Object.entries(changes).filter(([name]) => this.#defaults[name] !== null));
  }
}
