import { Accounts } from './accounts.js';
import { type Answer, failure, NO_CONTENT, notFound } from './answers.js';
import { Bios } from './bios.js';
import { type Document, type Documents, keyOf, membersOf, ROOT } from './documents.js';
import { checkEtag, withEtag } from './etags.js';
import { Events } from './events.js';
import { Firmware } from './firmware.js';
import { Jobs } from './jobs.js';
import { Media, TASKS } from './media.js';
import { Power } from './power.js';
import type { Quirk } from './quirks.js';
import type { BmcRequest, Boot } from './types.js';
import { Updates } from './updates.js';
import { Volumes } from './volumes.js';

const WRITABLE = ['IndicatorLED', 'LocationIndicatorActive', 'SecureBootEnable'];

export interface ServiceOptions {
  documents: Documents;
  quirks: Set<Quirk>;
  username: string;
  password: string;
  onBoot: (boot: Boot) => void;
  onPowerOff: () => void;
}

/** Redfish itself. It acts on what its documents advertise, so built and captured ones behave alike. */
export class Service {
  readonly system: Document;
  readonly accounts: Accounts;
  readonly power: Power;
  readonly media: Media;
  readonly jobs: Jobs;
  readonly bios: Bios;
  readonly volumes: Volumes;
  readonly updates: Updates;
  readonly events: Events;
  readonly #firmware: Firmware;

  constructor(private readonly options: ServiceOptions) {
    const { documents, quirks } = options;
    const root = documents.get(ROOT);
    const systems = membersOf(documents, root?.Systems);
    this.system = systems.find((each) => each.Actions?.['#ComputerSystem.Reset']) ?? systems[0] ?? {};
    const sessions = keyOf(root?.Links?.Sessions?.['@odata.id'] ?? `${ROOT}/SessionService/Sessions`);
    this.accounts = new Accounts(options.username, options.password, sessions, quirks);
    this.media = new Media(this.system, documents, quirks);
    this.#firmware = new Firmware(this.system, documents, quirks);
    this.jobs = new Jobs(documents, quirks);
    this.bios = new Bios(this.system, documents, this.jobs, quirks);
    this.volumes = new Volumes(this.system, documents, this.jobs, quirks);
    this.updates = new Updates(this.system, documents, this.jobs, quirks);
    this.events = new Events(documents);
    this.power = new Power(this.system, documents, quirks, (state) =>
      state === 'On' ? this.#booted() : this.#poweredOff(),
    );
  }

  #booted(): void {
    for (const part of [this.bios, this.updates, this.jobs]) part.booted();
    this.options.onBoot(this.#firmware.boot(this.media.image));
  }

  #poweredOff(): void {
    this.#firmware.poweredOff();
    this.jobs.poweredOff();
    this.options.onPowerOff();
  }

  answer(request: BmcRequest): Answer {
    const path = keyOf(request.path);
    const { sessionsPath } = this.accounts;
    if (request.method === 'POST' && path === sessionsPath) return this.accounts.login(request);
    const challenge =
      request.method === 'GET' && path === ROOT ? undefined : this.accounts.challenge(request);
    if (challenge) return challenge;
    if (path.startsWith(sessionsPath)) return this.accounts.serve(request);
    if (request.method === 'POST') return this.#post(path, request.body);

    const document = this.options.documents.get(path);
    if (!document) return path.startsWith(`${TASKS}/`) ? this.media.readTask(path) : notFound(path);
    if (request.method === 'GET') return this.#get(document, request);
    const deleted =
      request.method === 'DELETE' && (this.volumes.delete(path, request.body) ?? this.events.delete(path));
    if (deleted) return deleted;
    if (request.method !== 'PATCH') return failure(405, 'OperationNotAllowed', 'The method is not allowed.');
    return checkEtag(document, request, this.options.quirks) ?? this.#patch(document, request.body ?? {});
  }

  #get(document: Document, request: BmcRequest): Answer {
    if (document === this.system) this.power.noteRead();
    this.jobs.noteRead(document);
    const paged = document.Members && this.options.quirks.has('paged-collections');
    return withEtag(paged ? pageOf(document, request.path) : document, request, this.options.quirks);
  }

  #post(path: string, body: Document | undefined): Answer {
    if (path === keyOf(this.power.action?.target ?? '')) return this.power.reset(String(body?.ResetType));
    return (
      this.media.post(path, body) ??
      this.bios.post(path) ??
      this.volumes.post(path, body) ??
      this.updates.post(path, body) ??
      this.events.post(path, body) ??
      notFound(path)
    );
  }

  #patch(document: Document, { Boot, ...rest }: Document): Answer {
    if (this.media.slots.includes(document)) return this.media.patch(document, rest);
    const ofBios = this.bios.patch(document, rest);
    if (ofBios) return ofBios;
    const fixed = Object.keys(rest).find((name) => !WRITABLE.includes(name) || !(name in document));
    if (fixed) return failure(400, 'PropertyNotWritable', `${fixed} cannot be changed.`);
    const answer = Boot ? this.#firmware.patch(document, Boot) : NO_CONTENT;
    if (answer === NO_CONTENT) Object.assign(document, rest);
    return answer;
  }
}

function pageOf(collection: Document, path: string): Document {
  const skip = Number(/\$skip=(\d+)/.exec(path)?.[1] ?? 0);
  const next = skip + 1 < collection.Members.length ? `${keyOf(path)}?$skip=${skip + 1}` : undefined;
  return { ...collection, Members: collection.Members.slice(skip, skip + 1), 'Members@odata.nextLink': next };
}
