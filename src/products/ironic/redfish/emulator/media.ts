import { type Answer, failure, NO_CONTENT, notFound } from './answers.js';
import { type Document, type Documents, follow, keyOf, linkTo, membersOf, ROOT } from './documents.js';
import type { Quirk } from './quirks.js';

export const TASKS = `${ROOT}/TaskService/Tasks`;

const REQUIRED: [Quirk, string, string][] = [
  ['insert-needs-protocol', 'TransferProtocolType', 'ActionParameterMissing'],
  ['insert-needs-method', 'TransferMethod', 'GeneralError'],
  ['insert-needs-user', 'UserName', 'PropertyMissing'],
];

interface Task {
  looks: number;
  finish: () => Answer;
  outcome?: Answer;
}

/** A system's virtual media. What is really mounted is kept apart from what the slots list. */
export class Media {
  readonly slots: Document[];
  /** Images for which this is false cannot be fetched. */
  canFetch: (image: string) => boolean = () => true;
  readonly #mounted = new Map<Document, string>();
  readonly #tasks: Task[] = [];
  #busyInserts = 0;

  constructor(
    system: Document,
    documents: Documents,
    private readonly quirks: Set<Quirk>,
  ) {
    const managers = (system.Links?.ManagedBy ?? []).map((link: Document) => follow(documents, link));
    this.slots = [system, ...managers].flatMap((owner) => membersOf(documents, owner?.VirtualMedia));
    for (const slot of this.slots) if (slot.Inserted && slot.Image) this.#mounted.set(slot, slot.Image);
    const [first] = this.#cdSlots;
    if (first && quirks.has('hidden-occupant'))
      this.#mounted.set(first, 'http://images.example/left-behind.iso');
  }

  /** The image that a boot from virtual CD would read. */
  get image(): string | undefined {
    const bootable = this.#cdSlots.filter((slot) => !this.quirks.has('idrac10') || slot.Id === '1');
    return bootable.map((slot) => this.#mounted.get(slot)).find(Boolean);
  }

  get #cdSlots(): Document[] {
    return this.slots.filter((slot) =>
      slot.MediaTypes?.some((type: string) => type === 'CD' || type === 'DVD'),
    );
  }

  /** Undefined unless the path is a slot's action. */
  post(path: string, body: Document | undefined): Answer | undefined {
    for (const slot of this.slots) {
      const insert = keyOf(slot.Actions?.['#VirtualMedia.InsertMedia']?.target ?? '');
      if (path === insert) return this.#insert(slot, body ?? {});
      if (!insert || path !== insert.replace('InsertMedia', 'EjectMedia')) continue;
      const bodyMissing = !body && this.quirks.has('eject-needs-body');
      return bodyMissing
        ? failure(415, 'UnsupportedMediaType', 'A JSON body is required.')
        : this.#eject(slot);
    }
    return undefined;
  }

  patch(slot: Document, body: Document): Answer {
    if (slot.Actions?.['#VirtualMedia.InsertMedia'])
      return failure(405, 'OperationNotAllowed', 'Use the actions.');
    if (body.Image === null && body.Inserted === false) return this.#eject(slot);
    return body.Inserted === true
      ? this.#insert(slot, body)
      : failure(400, 'PropertyMissing', 'Inserted is required.');
  }

  /** Tasks advance as they are looked at, so that tests do not depend on time. */
  readTask(path: string): Answer {
    const task = this.#tasks[Number(path.slice(TASKS.length + 1))];
    if (!task || ++task.looks === 1) return notFound(path);
    if (task.looks < 4) {
      const TaskState = task.looks === 2 ? 'New' : 'Interrupted';
      return { status: 200, body: { ...linkTo(path), TaskState, PercentComplete: task.looks * 20 } };
    }
    task.outcome ??= task.finish();
    if (this.quirks.has('tasks-purged')) return notFound(path);
    const Messages = task.outcome.body?.error['@Message.ExtendedInfo'];
    return {
      status: 200,
      body: { ...linkTo(path), TaskState: Messages ? 'Exception' : 'Completed', Messages },
    };
  }

  #insert(slot: Document, body: Document): Answer {
    const refusal = this.#slotRefusal(slot) ?? this.#payloadRefusal(body);
    if (refusal) return refusal;
    const mount = (): Answer => {
      if (!this.canFetch(body.Image))
        return failure(400, 'CouldNotEstablishConnection', `Cannot fetch ${body.Image}`);
      this.#mounted.set(slot, body.Image);
      Object.assign(slot, {
        Image: body.Image,
        ImageName: keyOf(body.Image).replace(/^.*\//, ''),
        Inserted: true,
      });
      return NO_CONTENT;
    };
    if (!this.quirks.has('async-media')) return mount();
    const location = `${TASKS}/${this.#tasks.push({ looks: 0, finish: mount }) - 1}`;
    return { status: 202, headers: { location }, body: { TaskState: 'New' } };
  }

  #slotRefusal(slot: Document): Answer | undefined {
    if (this.quirks.has('first-slot-refuses') && slot === this.#cdSlots[0]) {
      return failure(405, 'ActionNotSupported', 'This slot takes only local media.');
    }
    if (this.quirks.has('ext-slots-only') && !slot.Id.startsWith('EXT')) {
      return failure(500, 'InternalError', 'This slot belongs to the remote console.');
    }
    if (this.quirks.has('busy-after-eject') && this.#busyInserts-- > 0) {
      return failure(500, 'InternalError', 'The slot is still detaching.');
    }
    if (!this.#mounted.has(slot)) return undefined;
    return failure(400, 'MaxVirtualMediaConnectionEstablished', 'The slot is in use.');
  }

  #payloadRefusal(body: Document): Answer | undefined {
    if (typeof body.Image !== 'string') return failure(400, 'ActionParameterMissing', 'Image is required.');
    const [, field, id = ''] = REQUIRED.find(([quirk, name]) => this.quirks.has(quirk) && !body[name]) ?? [];
    if (field) return failure(400, id, `${field} is required.`, field);
    const extra = ['Inserted', 'WriteProtected'].find((name) => name in body);
    if (extra && this.quirks.has('insert-image-only')) {
      return failure(400, 'ActionParameterUnknown', `${extra} is not a parameter.`);
    }
    if (this.quirks.has('plain-image-urls') && !/^[^?=]+\.iso$/.test(body.Image)) {
      return failure(400, 'PropertyValueFormatError', `The image ${body.Image} is badly formed.`);
    }
    return undefined;
  }

  #eject(slot: Document): Answer {
    if (!this.#mounted.delete(slot) && this.quirks.has('eject-empty-refused')) {
      return failure(500, 'InternalError', 'The slot cannot be detached.');
    }
    this.#busyInserts = 2;
    if (this.quirks.has('stale-image')) return NO_CONTENT;
    Object.assign(
      slot,
      { Image: null },
      !this.quirks.has('stale-after-eject') && { ImageName: null, Inserted: false },
    );
    return NO_CONTENT;
  }
}
