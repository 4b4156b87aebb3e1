import { type Duration, toMilliseconds } from '../base/duration.js';
import { messageOf } from '../base/errors.js';
import { storageFault } from '../base/json.js';
import { quote } from '../base/text.js';
import { isSameData, newFaults } from './data-schema.js';
import type { Step } from './definition.js';
import { LATEST_TIME, MAX_NOTE_LENGTH } from './limits.js';
import type { Machine, StateNode } from './machine.js';
import type {
  Accepted,
  Address,
  Effect,
  HookRun,
  KeptProblem,
  MachineEvent,
  RefusalCode,
  Snapshot,
} from './snapshot.js';

/**
 * Thrown to end a step with a refusal.
 * It is not an Error, since refusals are routine and need no stack trace.
 */
export class Refused {
  constructor(
    readonly code: RefusalCode,
    readonly message: string,
    readonly status?: number,
  ) {}
}

/** Changes that one event's actions request. They are applied once the next state is known. */
interface PendingChanges {
  hook?: Pick<HookRun, 'name' | 'input' | 'notBefore'> | null;
  deadline?: number | null | 'renew';
  target?: string;
  note?: string;
  error?: string;
  quiet?: boolean;
  /** An action asked for `hook`, so replacing it would lose that request. */
  hookIsAsked?: boolean;
  superseded?: string;
}

/**
 * A mutable copy of the snapshot, which a step edits and then accepts or discards.
 * Actions see it as their `Step`.
 */
export class Draft implements Step {
  readonly id: string;
  readonly parent: Address | null;
  state: string;
  target: string | null;
  version: number;
  visit: number;
  enteredAt: number;
  deadline: number | null;
  hookRun: HookRun | null;
  hookStep: number;
  data: Readonly<unknown>;

  payload: unknown;
  pending: PendingChanges = {};
  raised: MachineEvent[] = [];
  effects: Effect[] = [];
  deleted = false;
  problems: readonly KeptProblem[];
  replyValue: unknown;

  constructor(
    readonly machine: Machine,
    readonly before: Snapshot,
    public event: MachineEvent,
    readonly now: number,
  ) {
    this.id = before.id;
    this.parent = before.parent;
    this.state = before.state;
    this.target = before.target;
    this.version = before.version;
    this.visit = before.visit;
    this.enteredAt = before.enteredAt;
    this.deadline = before.deadline;
    this.hookRun = before.hook;
    this.hookStep = before.hookStep;
    this.data = before.data as Readonly<unknown>;
    this.problems = before.problems ?? [];
  }

  get hook(): string | null {
    const { hook } = this.pending;
    return (hook === undefined ? this.hookRun : hook)?.name ?? null;
  }

  update(fields: object): void {
    this.data = { ...this.data, ...fields };
  }

  replaceData(data: unknown): void {
    this.data = data as Readonly<unknown>;
  }

  raise(name: string, data?: unknown): void {
    this.raised.push({ name, data, by: this.event.by, error: this.event.error });
  }

  send(to: Address, event: string, data?: unknown): void {
    if (typeof event !== 'string') throw new Error(`${quote(event)} is not the name of an event`);
    this.effects.push({ kind: 'send', to: addressOf(to), event, data });
  }

  spawn(to: Address, data?: unknown, { child = true }: { child?: boolean } = {}): void {
    this.effects.push({ kind: 'spawn', to: addressOf(to), data, child });
  }

  runHook(name: string, input?: unknown, { after = 0 }: { after?: Duration } = {}): void {
    this.startHook(name, input, toMilliseconds(after));
    this.pending.hookIsAsked = true;
  }

  /** Starts a hook that the table names. An action may still replace it. */
  startHook(name: string, input?: unknown, afterMs = 0): void {
    const { hook, hookIsAsked } = this.pending;
    if (!this.machine.hooks.has(name)) throw new Error(`${quote(name)} is not a hook`);
    if (hook && hookIsAsked) {
      throw new Error(
        `one event can start one hook, and ${quote(name)} would replace ${quote(hook.name)}. Start it when that has answered, or call cancelHook first`,
      );
    }
    this.pending.hook = { name, input, notBefore: this.now + afterMs };
  }

  cancelHook(): void {
    this.pending.hook = null;
    this.pending.hookIsAsked = false;
  }

  /** Ends the hook at work. The history names it, unless the hook itself sent this event or asked to be aborted. */
  supersedeHook(): void {
    const name = this.hookRun?.name;
    if (name !== undefined && this.event.by !== senderOf(name) && !this.machine.hooks.get(name)?.abortable)
      this.pending.superseded = name;
    this.hookRun = null;
  }

  renewTimeout(): void {
    this.pending.deadline = 'renew';
  }

  setDeadline(at: number | null): void {
    if (at !== null && !(Number.isFinite(at) && Math.abs(at) <= LATEST_TIME))
      throw new Error(`${at} is not a time: give milliseconds since 1970, as in step.now`);
    this.pending.deadline = at === null ? null : Math.ceil(at);
  }

  setTarget(target: string): void {
    if (!this.machine.states.get(target)?.stable) {
      throw new Refused('invalid', `${quote(target)} is not a stable state, so it cannot be a target`);
    }
    this.pending.target = target;
  }

  note(text: string): void {
    this.pending.note = this.pending.note ? `${this.pending.note}; ${text}` : text;
  }

  noteError(text: string): void {
    this.pending.error = text;
  }

  setProblem(cause: string | null): void {
    const earlier = this.problems.find(({ kind }) => kind === 'reported');
    const others = this.problems.filter((problem) => problem !== earlier);
    const since = earlier?.since ?? this.now;
    this.problems =
      cause === null ? others : [...others, { kind: 'reported', cause: truncate(cause), since }];
  }

  quiet(): void {
    this.pending.quiet = true;
  }

  reply(value: unknown): void {
    this.replyValue = value;
  }

  deleteInstance(): void {
    this.deleted = true;
  }

  refuse(message: string, status?: number): never {
    throw new Refused('refused', message, status);
  }

  node(state: string = this.state): StateNode {
    const node = this.machine.states.get(state);
    if (!node) throw new Refused('invalid', `${quote(state)} is not a state of ${this.machine.name}`);
    return node;
  }

  /** Saves what actions can change, and returns a function that restores it. */
  checkpoint(): () => void {
    const { data, deleted, replyValue, problems } = this;
    const saved = {
      data,
      problems,
      deleted,
      replyValue,
      pending: { ...this.pending },
      raised: [...this.raised],
      effects: [...this.effects],
    };
    return () => void Object.assign(this, saved);
  }

  /** Applies the hook, deadline and target changes that the actions requested, then adds the history row. */
  finishEvent(from: string | null, entered: boolean): void {
    const {
      hook,
      deadline = entered ? 'renew' : undefined,
      target,
      note,
      error = this.event.error,
      quiet,
    } = this.pending;
    if (target !== undefined) this.target = target;
    if (deadline !== undefined) {
      const { timeout } = this.node();
      if (!timeout && typeof deadline === 'number')
        throw new Error(`it set a deadline in ${quote(this.state)}, which has no timeout to fire`);
      this.deadline = timeout ? (deadline === 'renew' ? this.freshDeadline(timeout) : deadline) : null;
    }
    if (hook !== undefined) this.replaceHook(hook);
    const { superseded } = this.pending;
    if (entered || !quiet || (note ?? this.pending.error ?? superseded) !== undefined) {
      this.addHistoryRow(this.event.name, from, this.state, error, note);
    }
    this.pending = {};
  }

  addHistoryRow(event: string, from: string | null, to: string | null, error?: string, note?: string): void {
    const change = { version: ++this.version, at: this.now, event, from, to, by: this.event.by ?? 'unknown' };
    if (error !== undefined) Object.assign(change, { error: truncate(error) });
    if (note !== undefined) Object.assign(change, { note: truncate(note) });
    const { superseded } = this.pending;
    if (superseded !== undefined) Object.assign(change, { superseded });
    this.effects.push({ kind: 'record', change });
  }

  accept(): Accepted {
    if (this.deleted) {
      this.supersedeHook();
      this.addHistoryRow('delete', this.state, null);
      this.effects.push({ kind: 'delete' });
      this.deadline = null;
    } else if (this.data !== this.before.data) this.checkData();
    const {
      id,
      parent,
      state,
      target,
      version,
      visit,
      enteredAt,
      deadline,
      hookRun: hook,
      hookStep,
      data,
      effects,
    } = this;
    if (hook && hookStep !== this.before.hookStep) effects.push({ kind: 'hook', step: hookStep, hook });
    if (deadline !== null && deadline !== this.before.deadline) effects.push({ kind: 'timer', at: deadline });
    const snapshot = { id, parent, state, target, version, visit, enteredAt, deadline, hook, hookStep, data };
    const problems = this.problems.filter((problem) => this.stillHas(problem));
    return {
      ok: true,
      snapshot: problems.length > 0 ? { ...snapshot, problems } : snapshot,
      effects,
      reply: this.replyValue,
    };
  }

  private replaceHook(hook: NonNullable<PendingChanges['hook']> | null): void {
    this.supersedeHook();
    if (!hook) return;
    this.hookRun = { ...hook, run: ++this.hookStep, attempt: 1, startedAt: this.now };
    this.problems = this.problems.filter(
      (failed) =>
        failed.kind !== 'hook' ||
        failed.hook.name !== hook.name ||
        !isSameData(failed.hook.input, hook.input),
    );
  }

  /** A failed hook or timeout belongs to one visit of a state, and ends with it. */
  private stillHas({ kind }: KeptProblem): boolean {
    if (kind === 'timeout' && this.deadline !== this.before.deadline) return false;
    return this.visit === this.before.visit || (kind !== 'hook' && kind !== 'timeout');
  }

  private checkData(): void {
    const unstorable = storageFault('the data', this.data);
    if (unstorable) throw new Error(unstorable);
    const { dataSchema } = this.machine;
    const faults = dataSchema ? newFaults(dataSchema, this.before.data, this.data) : [];
    if (faults.length > 0) throw new Error(`the data would break its schema: ${faults.join('; ')}`);
  }

  private freshDeadline({ after, override }: NonNullable<StateNode['timeout']>): number | null {
    const own = override?.(this.data);
    return own === null ? null : this.now + (own === undefined ? after : toMilliseconds(own));
  }
}

/** The `by` of an event that a hook sends. */
export function senderOf(hook: string): string {
  return `hook:${hook}`;
}

function addressOf({ machine, id }: Address): Address {
  if (typeof machine !== 'string') throw new Error(`${quote(machine)} is not the name of a machine`);
  return { machine, id };
}

/** An action in JavaScript can note any value, so this also converts it to text. */
export function truncate(noted: string): string {
  const text = messageOf(noted);
  return text.length > MAX_NOTE_LENGTH ? `${text.slice(0, MAX_NOTE_LENGTH)}…` : text;
}
