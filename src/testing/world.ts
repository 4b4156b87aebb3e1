import { randomBytes } from 'node:crypto';
import { messageOf } from '../base/errors.js';
import { MAX_DATA_BYTES } from '../base/limits.js';
import { Secrets } from '../base/secrets.js';
import { quote } from '../base/text.js';
import {
  type Accepted,
  type Address,
  announce,
  type Change,
  done,
  type Effect,
  expire,
  type HookContext,
  type HookFunction,
  type HookOutcome,
  type Machine,
  type Refusal,
  retry,
  type Snapshot,
  type StartOptions,
  type StepResult,
  settleHook,
  start,
} from '../core/index.js';
import { stepOrDrop } from '../core/step.js';
import { formatAddress, idFault } from '../runtime/address.js';

/** More work than this with no time passing is a loop. */
const MAX_TURNS = 100_000;

/** The machine refused. Nothing changed. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
  readonly code: string;
  readonly allowed: readonly string[];

  constructor({
    message,
    code,
    allowed = [],
  }: Pick<Refusal, 'message'> & { code: string; allowed?: readonly string[] }) {
    super(message);
    this.code = code;
    this.allowed = allowed;
  }
}

export interface Resident {
  machine: Machine;
  snapshot: Snapshot;
  deleted: boolean;
  readonly serial: number;
  readonly history: Change[];
}

export interface HookCall
  extends Pick<HookContext, 'machine' | 'id' | 'state' | 'data' | 'input' | 'memo' | 'attempt'> {
  readonly hook: string;
  readonly at: number;
}

export interface Letter {
  readonly from: Address;
  readonly to: Address;
  /** Undefined for a spawn. */
  readonly event?: string;
  readonly data?: unknown;
}

type Posted = { readonly from: Address } & Extract<Effect, { kind: 'send' | 'spawn' }>;

/** Carries out the core's effects in memory, as the service does on its engine. */
export class World {
  readonly secrets = new Secrets([randomBytes(32)]);
  readonly residents = new Map<string, Resident>();
  readonly calls: HookCall[] = [];
  readonly letters: Letter[] = [];
  readonly #mail: Posted[] = [];
  #serial = 0;

  constructor(
    private readonly machines: readonly Machine[],
    private readonly hookFor: (machine: Machine, name: string) => HookFunction | undefined,
    public now: number,
  ) {}

  create(machine: Machine, options: StartOptions): Resident {
    const id = options.id ?? `${machine.name}-${this.#serial + 1}`;
    const fault = idFault(id);
    if (fault) throw new RefusedError({ code: 'invalid', message: fault });
    const key = formatAddress({ machine: machine.name, id });
    if (this.residents.has(key))
      throw new RefusedError({ code: 'exists', message: `The id ${quote(id)} is taken.` });
    const plain = asStored(options.data);
    accepted(start(machine, { ...options, id, data: plain }, this.now));
    const data = this.secrets.sealFields(plain, machine.options.secrets);
    const result = accepted(start(machine, { ...options, id, data }, this.now));
    const resident = {
      machine,
      snapshot: result.snapshot,
      deleted: false,
      serial: ++this.#serial,
      history: [],
    };
    this.adopt(resident, result);
    return resident;
  }

  /** Throws a `RefusedError`, and then nothing has changed. */
  adopt(resident: Resident, result: StepResult | undefined, machine = resident.machine): void {
    if (!result) return;
    const { snapshot, effects } = accepted(result);
    const from = { machine: machine.name, id: snapshot.id };
    const deleted = effects.some(({ kind }) => kind === 'delete');
    if (!deleted) this.checkLimits(resident, machine, snapshot);
    Object.assign(resident, { machine, deleted, snapshot: asStored(snapshot) });
    if (deleted) this.residents.delete(formatAddress(from));
    else this.residents.set(formatAddress(from), resident);

    const changes = effects.flatMap((effect) => (effect.kind === 'record' ? [effect.change] : []));
    resident.history.push(...changes);
    for (const effect of effects)
      if (effect.kind === 'send' || effect.kind === 'spawn') this.#mail.push({ ...asStored(effect), from });
    announce(machine, snapshot.id, changes, (error) => {
      throw error;
    });
  }

  /** Does all that is due by `until`, each thing at its own time. */
  async runUntil(until: number): Promise<void> {
    for (let turns = 0; ; turns++) {
      if (turns > MAX_TURNS)
        throw new Error(`The machines were still busy after ${MAX_TURNS} steps at one instant`);
      const letter = this.#mail.shift();
      const next = letter ? undefined : this.nextDue();
      if (letter) this.deliver(letter);
      else if (!next || next.at > until) break;
      else {
        if (next.at > this.now) [this.now, turns] = [next.at, 0];
        const { resident, run } = next;
        if (run) await this.callHook(resident, run);
        else this.adopt(resident, expire(resident.machine, resident.snapshot, this.now));
      }
    }
    this.now = until;
  }

  async callHook(resident: Resident, run: HookFunction): Promise<void> {
    const { machine, snapshot, serial } = resident;
    const { id, state, data, hook, hookStep } = snapshot;
    if (!hook) throw new Error(`${quote(id)} has no hook at work in the state ${quote(state)}`);
    const { name, input, memo, attempt } = hook;
    const seen = { machine: machine.name, id, state, data: data as object, input, memo, attempt };
    this.calls.push({ ...seen, hook: name, at: this.now });
    let outcome: HookOutcome;
    try {
      const answer = await run({
        ...seen,
        runId: `run-${serial}-${hook.run}`,
        signal: new AbortController().signal,
        assertCurrent: async (): Promise<void> => {
          if (resident.snapshot.hookStep !== hookStep || !resident.snapshot.hook)
            throw new Error('The instance has moved on');
        },
        openSecret: (sealed) => this.secrets.open(sealed),
      });
      outcome = asStored(answer ?? done());
    } catch (error) {
      // The service would retry this too, but a test's failed expectation has to reach the test.
      if (error instanceof Error && error.name === 'AssertionError') throw error;
      outcome = retry(messageOf(error));
    }
    if ('data' in outcome && outcome.event !== undefined)
      outcome = {
        ...outcome,
        data: this.secrets.sealEvent(outcome.data, machine.events.get(outcome.event)),
      };
    this.adopt(resident, settleHook(machine, resident.snapshot, hookStep, outcome, this.now));
  }

  private nextDue(): { resident: Resident; at: number; run?: HookFunction } | undefined {
    let next: ReturnType<World['nextDue']>;
    for (const resident of this.residents.values()) {
      const { hook, deadline } = resident.snapshot;
      const run = hook && this.hookFor(resident.machine, hook.name);
      if (deadline !== null && deadline < (next?.at ?? Infinity)) next = { resident, at: deadline };
      if (hook && run && hook.notBefore < (next?.at ?? Infinity))
        next = { resident, at: hook.notBefore, run };
    }
    return next;
  }

  /** A letter to a machine that is not in the test is only listed. */
  private deliver(letter: Posted): void {
    const { from, to, data } = letter;
    const by = formatAddress(from);
    const receiver = this.residents.get(formatAddress(to));
    this.letters.push({ from, to, data, event: letter.kind === 'send' ? letter.event : undefined });
    if (letter.kind === 'send') {
      if (!receiver) return;
      const event = {
        name: letter.event,
        data: this.secrets.sealEvent(data, receiver.machine.events.get(letter.event)),
        by,
      };
      this.adopt(receiver, stepOrDrop(receiver.machine, receiver.snapshot, event, this.now));
      return;
    }
    const [newest] = this.machines
      .filter(({ name }) => name === to.machine)
      .sort((a, b) => b.version - a.version);
    if (newest && !receiver) this.create(newest, { id: to.id, data, by, parent: letter.child ? from : null });
  }

  private checkLimits(resident: Resident, machine: Machine, { data }: Snapshot): void {
    if (Buffer.byteLength(JSON.stringify(data) ?? '') > MAX_DATA_BYTES)
      throw new RefusedError({
        code: 'too-large',
        message: `The data would be over ${MAX_DATA_BYTES} bytes.`,
      });
    for (const [kind, value] of Object.entries(machine.options.unique?.(data as object) ?? {})) {
      const holds = (other: Resident): boolean =>
        other !== resident &&
        other.machine.name === machine.name &&
        other.machine.options.unique?.(other.snapshot.data as object)[kind] === value;
      const owner = value == null ? undefined : [...this.residents.values()].find(holds);
      if (!owner) continue;
      const message = `The ${kind} ${quote(String(value))} is in use by ${quote(owner.snapshot.id)}.`;
      throw new RefusedError({ code: 'not-unique', message });
    }
  }
}

export function accepted(result: StepResult): Accepted {
  if (!result.ok) throw new RefusedError(result);
  return result;
}

/** The service stores JSON, so a `Date` or a `Map` does not survive here either. */
export function asStored<Value>(value: Value): Value {
  return value === undefined ? value : JSON.parse(JSON.stringify(value));
}
