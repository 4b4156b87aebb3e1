import { quote } from '../base/text.js';
import { Refused } from '../core/draft.js';
import { hookAt, hooksOf, stepOf } from '../core/hook-runs.js';
import {
  type Address,
  announce,
  type Change,
  type HookContext,
  type HookFunction,
  type HookOutcome,
  type HookRun,
  type Machine,
} from '../core/index.js';
import { timeoutDueAt } from '../core/timeouts.js';
import { notCalled } from '../definitions/webhooks/call.js';
import { sendsEnvelope, skippedCall } from '../definitions/webhooks/request.js';
import { planOf } from '../definitions/webhooks/webhook.js';
import { formatAddress } from '../runtime/address.js';
import { callHook, checkedOutcome } from '../runtime/call-hook.js';
import { callsAheadOf } from '../runtime/entity/calls.js';
import { type EntityState, instanceOf } from '../runtime/entity/state.js';
import type { Instance } from '../runtime/instance.js';
import { checkData, createIntent, type NewInstance } from '../runtime/intents.js';
import type { Intent, Request } from '../runtime/operations.js';
import { acceptanceOf } from '../runtime/verdict.js';
import { asStored, type Commit, MemoryDriver } from './memory-driver.js';
import { orRefused, RefusedError } from './refused-error.js';
import { TestCatalog } from './test-catalog.js';

/** More work than this with no time passing is a loop. */
const MAX_TURNS = 100_000;

/** One instance from its creation on. A later instance with the same id gets another. */
export interface Tracked {
  machine: Machine;
  instance: Instance;
  deleted: boolean;
  readonly history: Change[];
}

export interface HookCall
  extends Pick<HookContext, 'machine' | 'id' | 'state' | 'data' | 'input' | 'memo' | 'attempt'> {
  readonly hook: string;
  readonly at: number;
}

export interface SentMessage {
  readonly from: Address;
  readonly to: Address;
  /** Undefined for a spawn. */
  readonly event?: string;
  readonly data?: unknown;
}

interface Due {
  readonly tracked: Tracked;
  readonly at: number;
  /** Undefined for a timeout. */
  readonly call?: { readonly run: HookRun; readonly hook: HookFunction };
}

/** What `testMachine` runs on. It delivers messages at once, and fires timeouts and calls hooks as the clock moves. */
export class TestService {
  readonly catalog = new TestCatalog();
  readonly driver: MemoryDriver;
  /** The instances that exist, by `machine/id`. */
  readonly instances = new Map<string, Tracked>();
  readonly calls: HookCall[] = [];
  readonly sent: SentMessage[] = [];
  #requests = 0;
  #created = 0;
  #latest: Tracked | undefined;

  constructor(now: number) {
    this.driver = new MemoryDriver(
      now,
      (name, version) => this.catalog.find(name, version),
      (commit) => this.track(commit),
    );
  }

  /** Throws a `RefusedError`. */
  create(
    machine: Machine,
    { id = `${machine.name}-${this.#created + 1}`, state, data }: Partial<NewInstance>,
  ): Tracked {
    const { secrets, now } = this.driver;
    const intent = orRefused(() =>
      createIntent(machine, { id, state, data: asSent(data), external: true }, secrets, now),
    );
    this.request({ machine: machine.name, id }, intent);
    // It is not among `instances` if its own action has deleted it already.
    return this.#latest as Tracked;
  }

  /** Gives the reply, or throws a `RefusedError`. */
  request({ machine, id }: Address, intent: Intent): unknown {
    const address = { machine, id };
    const request: Request = {
      op: 'request',
      address,
      id: `test-${++this.#requests}`,
      at: this.driver.now,
      intent,
      by: 'test',
    };
    return orRefused(() => {
      checkData(intent);
      this.driver.signal(address, request);
      const verdict = this.driver.verdict(request);
      return verdict && acceptanceOf(verdict).reply;
    });
  }

  /** Does all that is due by `until`, each thing at its own time. */
  async runUntil(until: number): Promise<void> {
    const { driver } = this;
    for (let turns = 0; ; turns++) {
      if (turns > MAX_TURNS)
        throw new Error(`The machines were still busy after ${MAX_TURNS} steps at one instant`);
      const message = driver.inFlight.shift();
      if (message) {
        // A message to a machine that is not in the test is only listed.
        if (this.catalog.find(message.address.machine)) driver.signal(message.address, message);
        else driver.discard(message);
        continue;
      }
      const next = this.nextDue();
      if (!next || next.at > until) break;
      if (next.at > driver.now) [driver.now, turns] = [next.at, 0];
      if (next.call) await this.callHook(next.tracked, next.call.run, next.call.hook);
      else driver.signal(next.tracked.instance, { op: 'wake', at: driver.now });
    }
    driver.now = until;
  }

  async callHook(tracked: Tracked, run: HookRun, hook: HookFunction): Promise<void> {
    const { driver } = this;
    const { machine, instance } = tracked;
    const { id, data, incarnation } = instance;
    const plan = planOf(machine.hooks.get(run.name)?.run);
    const { name, input, memo, attempt, state = instance.state } = run;
    const step = stepOf(instance, run);
    const address = { machine: machine.name, id };
    const call: HookCall = {
      ...address,
      state,
      data: data as object,
      input,
      memo,
      attempt,
      hook: name,
      at: driver.now,
    };

    // Nobody answers a superseded call here, unless the test does so with `answerLate`.
    const entity = driver.entities.get(formatAddress(address)) as EntityState;
    for (const ahead of callsAheadOf(entity, { incarnation, step, hook: run }))
      driver.signal(address, { op: 'result', address, incarnation: ahead.incarnation, step: ahead.step });

    const isCurrent = (): boolean => hookAt(tracked.instance, step) !== undefined;
    const fence = async (): Promise<void> => {
      if (!isCurrent()) throw new Error('The instance has moved on');
    };
    let failedExpectation: Error | undefined;
    const fake: HookFunction = async (context) => {
      try {
        const skipped = plan && skippedCall(plan, context);
        if (skipped) return skipped;
        this.calls.push(call);
        const answer = await hook(context);
        // Another API names no event, and what it saves is merged.
        return plan && !sendsEnvelope(plan) && answer?.kind === 'done'
          ? { ...answer, event: answer.event ?? plan.onSuccess, holds: true }
          : answer;
      } catch (error) {
        if (error instanceof Refused) return notCalled(error);
        if (error instanceof Error && error.name === 'AssertionError') failedExpectation = error;
        throw error;
      }
    };
    const outcome = await callHook({ machine, instance, run, secrets: driver.secrets, fence, fake }).catch(
      (error: unknown) => {
        if (isCurrent()) throw error;
        return undefined;
      },
    );
    // The service would retry this like any other error, but it has to reach the test.
    if (failedExpectation) throw failedExpectation;
    driver.signal(address, { op: 'result', address, incarnation, step, outcome });
  }

  answerLate({ machine, instance }: Tracked, answer: HookOutcome, name?: string): void {
    const address = { machine: machine.name, id: instance.id };
    const call = this.driver.entities
      .get(formatAddress(address))
      ?.unanswered?.findLast(({ hook }) => hook === (name ?? hook));
    if (!call) throw new Error(`${quote(instance.id)} has no superseded hook that could still answer`);
    const outcome = checkedOutcome(this.driver.secrets, machine, call.hook, answer);
    this.driver.signal(address, {
      op: 'result',
      address,
      incarnation: call.incarnation,
      step: call.step,
      outcome,
    });
  }

  /** At the same time, a timeout comes before its instance's hook. */
  private nextDue(): Due | undefined {
    let next: Due | undefined;
    for (const tracked of this.instances.values()) {
      const deadline = timeoutDueAt(tracked.instance);
      if (deadline !== null && deadline < (next?.at ?? Infinity)) next = { tracked, at: deadline };
      for (const run of hooksOf(tracked.instance)) {
        const hook = this.catalog.hookFunction(tracked.machine, run.name);
        if (hook && run.notBefore < (next?.at ?? Infinity))
          next = { tracked, at: run.notBefore, call: { run, hook } };
      }
    }
    return next;
  }

  private track({ state, changes, reports }: Commit): void {
    for (const { address: to, intent } of state.messages) {
      if (intent.kind === 'child-ended') continue;
      const data = 'data' in intent ? asStored(intent.data) : undefined;
      this.sent.push({
        from: state.address,
        to,
        data,
        event: intent.kind === 'event' ? intent.name : undefined,
      });
    }
    let instance = instanceOf(state);
    for (const report of reports) {
      if (report.kind === 'deleted') instance = report.instance;
      // The service gives the parent a problem, which a test could overlook.
      if (
        report.kind === 'dropped' &&
        report.request.intent.kind === 'create' &&
        !report.request.intent.generation &&
        report.problem.code !== 'exists'
      )
        throw new RefusedError(report.problem);
    }
    const machine = instance && this.catalog.find(instance.machine, instance.machineVersion);
    if (!instance || !machine) return;

    const key = formatAddress(instance);
    if (!this.instances.has(key)) this.#created++;
    const current = { machine, instance: asStored(instance), deleted: state.instance === null };
    const tracked = Object.assign(this.instances.get(key) ?? { history: [] as Change[] }, current);
    if (tracked.deleted) this.instances.delete(key);
    else this.instances.set(key, tracked);
    tracked.history.push(...changes);
    this.#latest = tracked;
    announce(machine, instance.id, changes, (error) => {
      throw error;
    });
  }
}

/** Data as a caller's request would carry it. Throws a `Problem` for what JSON would change. */
export function asSent(data: unknown): unknown {
  checkData({ kind: 'create', data });
  return asStored(data);
}
