import { type Answer, failure } from './answers.js';
import { addMember, type Document, type Documents, follow, linkTo, ROOT, removeMember } from './documents.js';
import type { Quirk } from './quirks.js';

export interface JobOptions {
  /** The path of the request that began it. */
  readonly target: string;
  /** It waits for the server's next boot. */
  readonly isStaged: boolean;
  /** A power cut while it runs ruins what it is writing. */
  readonly isFlash?: boolean;
  /** Gives why, if it fails. */
  finish(): string | undefined;
}

interface Job extends JobOptions {
  readonly task: Document;
}

const PERCENT_A_LOOK = 25;

/** The tasks of BIOS, RAID and firmware changes. They advance as they are looked at, so tests do not depend on time. */
export class Jobs {
  /** How often the power was cut, or the server reset, during a flash. */
  ruinedFlashes = 0;
  #isHeld = false;
  #made = 0;
  readonly #open = new Set<Job>();
  readonly #collection: Document;

  constructor(
    private readonly documents: Documents,
    private readonly quirks: Set<Quirk>,
  ) {
    const service = follow(documents, documents.get(ROOT)?.Tasks);
    this.#collection = follow(documents, service?.Tasks) ?? linkTo(`${ROOT}/TaskMonitors`);
  }

  hold(): () => void {
    this.#isHeld = true;
    return () => {
      this.#isHeld = false;
    };
  }

  start(options: JobOptions): Answer {
    if ([...this.#open].some(({ target }) => target === options.target))
      return failure(409, 'ResourceInUse', 'A job for this resource has not finished.');
    const task = addMember(this.documents, this.#collection, `JID_${++this.#made}`, {
      TaskState: options.isStaged ? 'Starting' : 'Running',
      PercentComplete: 0,
      Payload: { TargetUri: options.target },
      Messages: options.isStaged ? [{ Message: 'Task successfully scheduled.' }] : [],
    });
    this.#open.add({ ...options, task });
    return { status: 202, headers: { location: task['@odata.id'] }, body: task };
  }

  noteRead(document: Document): void {
    for (const job of this.#open) {
      const { task } = job;
      // A task that is not listed may never be looked at.
      if (task.TaskState !== 'Running' || (task !== document && !this.quirks.has('no-task-list'))) continue;
      task.PercentComplete = Math.min(task.PercentComplete + PERCENT_A_LOOK, this.#isHeld ? 50 : 100);
      if (task.PercentComplete === 100) this.#end(job, job.finish());
    }
  }

  booted(): void {
    for (const { task } of this.#open)
      if (task.TaskState === 'Starting') Object.assign(task, { TaskState: 'Running', Messages: [] });
  }

  poweredOff(): void {
    for (const job of this.#open) {
      if (!job.isFlash || job.task.TaskState !== 'Running') continue;
      this.ruinedFlashes++;
      this.#end(job, 'The power was lost during the update.');
    }
  }

  /** As a BMC does when it restarts. */
  forgetAll(): void {
    for (const link of this.#collection.Members ?? [])
      removeMember(this.documents, this.#collection, link['@odata.id']);
  }

  #end(job: Job, fault: string | undefined): void {
    this.#open.delete(job);
    Object.assign(
      job.task,
      fault ? { TaskState: 'Exception', Messages: [{ Message: fault }] } : { TaskState: 'Completed' },
    );
    if (this.quirks.has('tasks-purged'))
      removeMember(this.documents, this.#collection, job.task['@odata.id']);
  }
}
