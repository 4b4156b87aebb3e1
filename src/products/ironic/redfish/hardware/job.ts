import { ensureBoot } from '../boot.js';
import type { BootRequest } from '../boot-override.js';
import type { Connection } from '../connection.js';
import { BmcError } from '../errors.js';
import { ensurePower, readReset, resetTypeFor } from '../power.js';
import type { Reply } from '../reply.js';
import { task } from '../resources.js';
import { again, done, type Job, type Progress, type StepResult } from '../step.js';
import { readSystem } from '../system.js';
import { listTasks, lookAtTask, type TaskView, taskOf } from '../tasks.js';

// One write to BIOS, RAID or firmware: sent once, followed through its task and a restart, and then read back.

/** What is stored just before a write, so that a repeat of the call knows that it may have left. */
export interface Intent {
  /** The BMC's tasks before it. Undefined if the BMC lists none. */
  readonly tasks?: readonly string[];
  /** The firmware versions before it. */
  readonly versions?: Readonly<Record<string, string>>;
}

export interface JobContext {
  /** Outlasts the process, for the length of one step. */
  readonly journal: {
    read(name: string): Promise<Intent | undefined>;
    write(name: string, intent: Intent): Promise<void>;
  };
  /** What a restart boots. Undefined leaves that to the server. */
  readonly boot?: BootRequest;
  /** The server may be restarted, and never powered off. */
  readonly staysOn?: boolean;
}

/** What the BMC shows of a change. */
export type Outcome =
  | { readonly isDone: true; readonly note?: string }
  /** `isWrong`: waiting longer cannot help. */
  | { readonly isDone: false; readonly seen: string; readonly isWrong?: boolean };

export interface Change {
  /** Tells it from the other writes of its step. */
  readonly name: string;
  /** Completes "The BMC refused …". */
  readonly what: string;
  /** `if-staged`: only when its task waits for one. */
  readonly restart: 'always' | 'if-staged' | 'never';
  /** It writes firmware, which a second write or an early restart can ruin. */
  readonly isFlash?: boolean;
  /** The share of the step's timeout for which its outcome must hold. */
  readonly steadyFor?: number;
  /** For its intent. */
  versions?(): Promise<Intent['versions']>;
  send(): Promise<Reply>;
  /** True if the BMC holds it for the next boot. */
  isPending?(): Promise<boolean>;
  outcome(intent: Intent, isCompleted: boolean): Promise<Outcome>;
}

const DEFAULT_TIMEOUT_S = 1800;
const MOST_SENDS = 3;

/** As shares of the step's timeout. By default: a minute, ten minutes and two hours. */
const PATIENCE = { idleTask: 1 / 30, unseenFlash: 1 / 3, runningTask: 4 };

const AWAITS_BOOT = /successfully scheduled|(reboot|restart|reset) (is )?(required|pending|needed)/i;
const NOT_BEGUN = /^(New|Starting|Suspended)$/;
const IN_SELF_TEST = /(Processor|Bus|Memory)InitializationStarted|PCIResourceConfigStarted/;

/** A verdict on the job. Any other error may pass once the BMC has restarted. */
const isFinal = ({ kind }: BmcError): boolean =>
  kind === 'refused' || kind === 'timeout' || kind === 'unsupported';

export function runJob(
  bmc: Connection,
  change: Change,
  context: JobContext,
  state: Progress,
): Promise<StepResult> {
  return new JobRun(bmc, change, context, state).next();
}

class JobRun {
  readonly #timeoutMs: number;
  #job: Job;

  constructor(
    private readonly bmc: Connection,
    private readonly change: Change,
    private readonly context: JobContext,
    private state: Progress,
  ) {
    this.#timeoutMs = (bmc.info.redfish_step_timeout ?? DEFAULT_TIMEOUT_S) * 1000;
    this.#job = state.job ?? { name: change.name, phase: 'boot', since: bmc.now() };
  }

  async next(): Promise<StepResult> {
    const intent = await this.context.journal.read(this.change.name);
    if (!intent) return this.#job.phase === 'boot' ? this.#setBoot() : this.#send();
    try {
      return await this.#goOn(intent);
    } catch (error) {
      if (!(error instanceof BmcError) || isFinal(error)) throw error;
      if (this.#job.sign === 'steady') this.#note('away');
      // Slowly, where each try may count towards locking the account.
      return this.#wait(
        error.message,
        PATIENCE.runningTask,
        error.transient ? undefined : this.#timeoutMs * PATIENCE.idleTask,
      );
    }
  }

  #goOn(intent: Intent): Promise<StepResult> {
    switch (this.#job.phase) {
      case 'boot':
      case 'send':
        return this.#recover(intent);
      case 'follow':
        return this.#follow(intent);
      case 'off':
        return this.#then(ensurePower(this.bmc, 'off', this.state), 'on');
      case 'on':
        return this.#then(ensurePower(this.bmc, 'on', this.state), 'follow');
      case 'reset':
        return this.#reset();
    }
  }

  /** Before the write, since a BMC that holds a job may refuse any other change. */
  #setBoot(): Promise<StepResult> {
    const { boot } = this.context;
    if (!boot || this.change.restart === 'never') return this.#send();
    return this.#then(ensureBoot(this.bmc, boot, this.state), 'send');
  }

  async #send(): Promise<StepResult> {
    const { bmc, change } = this;
    await readSystem(bmc);
    const intent = { tasks: await listTasks(bmc), versions: await change.versions?.() };
    await this.context.journal.write(change.name, intent);
    const tries = (this.#job.tries ?? 0) + 1;
    try {
      const reply = await change.send();
      if (!reply.ok) throw reply.toError(change.what);
      return this.#enter('follow', { task: taskOf(reply) });
    } catch (error) {
      if (!(error instanceof BmcError) || !error.transient) throw error;
      return this.#enter('send', { tries, sign: error.message });
    }
  }

  /** The write may have arrived. It is sent again only when the BMC has shown for a while that it did not. */
  async #recover(intent: Intent): Promise<StepResult> {
    const { change } = this;
    const found = await this.#newTask(intent);
    if (found || (await change.isPending?.()) || (await change.outcome(intent, false)).isDone)
      return this.#enter('follow', { task: found });
    const { tries = 1, sign = 'Its answer was lost' } = this.#job;
    if (!this.#hasWaited(PATIENCE.idleTask)) return this.#wait('looking whether the request arrived');
    if (tries >= MOST_SENDS) throw new BmcError('refused', `${sign}; gave up after ${tries} attempts`);
    if (intent.tasks || !change.isFlash) return this.#send();
    throw new BmcError(
      'timeout',
      `The request ${change.what} may have arrived, and the BMC lists no tasks. ${sign}. Look at the BMC before you cut the power or try again`,
    );
  }

  async #newTask({ tasks: before }: Intent): Promise<string | undefined> {
    const fresh = before && (await listTasks(this.bmc))?.filter((path) => !before.includes(path));
    const tasks = await this.bmc.findAll(fresh ?? [], task);
    // Other clients collect logs and the like.
    return tasks.findLast(({ body }) => /Bios|Volumes|Update/i.test(body.Payload?.TargetUri ?? 'Update'))
      ?.path;
  }

  async #follow(intent: Intent): Promise<StepResult> {
    const { bmc, change } = this;
    const { isCompleted, isRestarted } = this.#job;
    // Another server's BMC may have a task at the same path.
    await readSystem(bmc);
    const path = isCompleted ? undefined : (this.#job.task ?? (await this.#newTask(intent)));
    const view = path === undefined ? undefined : await lookAtTask(bmc, path, change.what);
    this.#job = { ...this.#job, task: path, isCompleted: isCompleted || view?.is === 'completed' };
    if (view?.is === 'open') return this.#watch(view);
    if (change.restart !== 'always' || isRestarted) return this.#verify(intent);

    // With no word from a task, the BMC may still be at work.
    const isUnseen = !this.#job.isCompleted && (change.isFlash || path !== undefined);
    const patience = change.isFlash ? PATIENCE.unseenFlash : PATIENCE.idleTask;
    if (isUnseen && !this.#hasWaited(patience) && !(await change.outcome(intent, false)).isDone)
      return this.#wait('the BMC shows no task for it');
    return this.#restart();
  }

  #watch({ state = 'Running', percent, message }: Extract<TaskView, { is: 'open' }>): StepResult {
    this.#note(`${state} ${percent} ${message}`);
    const isStaged =
      state === 'Pending' ||
      (AWAITS_BOOT.test(message) && (state !== 'Running' || !percent)) ||
      (NOT_BEGUN.test(state) && this.#hasWaited(PATIENCE.idleTask));
    if (isStaged && this.change.restart !== 'never' && !this.#job.isRestarted) return this.#restart();
    const seen = `the BMC's task is ${state}${percent ? `, at ${percent}%` : ''}`;
    return this.#wait(seen, state === 'Running' ? PATIENCE.runningTask : 1);
  }

  #restart(): StepResult {
    this.state = { hasBooted: true };
    return this.#enter(this.context.staysOn ? 'reset' : 'off', { isRestarted: true });
  }

  /** Once at most, since a second reset could fall into the flash that the first has begun. */
  async #reset(): Promise<StepResult> {
    const { bmc, context } = this;
    const name = `${this.change.name}, restart`;
    const system = await readSystem(bmc);
    if (system.body.PowerState === 'On' && !(await context.journal.read(name))) {
      const reset = await readReset(bmc, system);
      const body = { ResetType: resetTypeFor(reset, 'restart') };
      await context.journal.write(name, {});
      const reply = await bmc.post(reset.target, body);
      if (!reply.ok) throw reply.toError('to restart the server');
    }
    return this.#enter('on');
  }

  async #verify(intent: Intent): Promise<StepResult> {
    const { isCompleted = false, isRestarted } = this.#job;
    const stage = (await readSystem(this.bmc)).body.BootProgress?.LastState ?? '';
    if (isRestarted && IN_SELF_TEST.test(stage)) {
      this.#note(stage);
      return this.#wait('the server is in its self-test');
    }
    const outcome = await this.change.outcome(intent, isCompleted);
    this.#note(outcome.isDone ? 'steady' : outcome.seen);
    if (!outcome.isDone && outcome.isWrong) throw new BmcError('refused', outcome.seen);
    if (!outcome.isDone) return this.#wait(outcome.seen);
    if (!this.#hasWaited(this.change.steadyFor ?? 0))
      return this.#wait('making sure that the BMC has settled');
    return { ...done(outcome.note), hasBooted: this.state.hasBooted };
  }

  /** Lends the memo to a simpler step until that is done. */
  async #then(running: Promise<StepResult>, phase: Job['phase']): Promise<StepResult> {
    const result = await running;
    return result.done ? this.#enter(phase) : { ...result, memo: { ...result.memo, job: this.#job } };
  }

  #enter(phase: Job['phase'], changes: Partial<Job> = {}): StepResult {
    const job = { ...this.#job, phase, since: this.bmc.now(), sign: undefined, ...changes };
    const note = ['off', 'on', 'reset'].includes(phase)
      ? 'restarting the server'
      : `asking the BMC ${this.change.what}`;
    return again(0, { hasBooted: this.state.hasBooted, job }, note);
  }

  /** The timeout measures a stall, so any change renews it. */
  #note(sign: string): void {
    if (sign !== this.#job.sign) this.#job = { ...this.#job, sign, since: this.bmc.now() };
  }

  #hasWaited(share: number): boolean {
    return this.bmc.now() - this.#job.since >= this.#timeoutMs * share;
  }

  #wait(seen: string, share = 1, afterMs?: number): StepResult {
    if (this.#hasWaited(share)) {
      const seconds = (this.#timeoutMs * share) / 1000;
      throw new BmcError(
        'timeout',
        `The request ${this.change.what} made no progress for ${seconds} s: ${seen}`,
      );
    }
    const pause = Math.min(Math.max((this.bmc.now() - this.#job.since) / 2, 250), 10_000);
    return again(afterMs ?? pause, { ...this.state, job: this.#job }, seen);
  }
}
