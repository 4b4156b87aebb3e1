import { type Answer, failure, NO_CONTENT } from './answers.js';
import { type Document, type Documents, keyOf } from './documents.js';
import type { Quirk } from './quirks.js';

type State = 'On' | 'Off';

const ENDS_IN = new Map<string, State>([
  ['On', 'On'],
  ['ForceOn', 'On'],
  ['ForceOff', 'Off'],
  ['GracefulShutdown', 'Off'],
]);
const RESTARTS = ['ForceRestart', 'GracefulRestart', 'PowerCycle'];

/** A system's power: resets, the time they take, and the quirks around them. */
export class Power {
  delayMs = 0;
  nmis = 0;
  #settled: State;
  #pending: { state: State; readsLeft: number; timer?: NodeJS.Timeout } | undefined;
  #held = false;
  #onRequests = 0;
  #refusalsLeft = 0;

  constructor(
    private readonly system: Document,
    private readonly documents: Documents,
    private readonly quirks: Set<Quirk>,
    private readonly onChange: (state: State) => void,
  ) {
    this.#settled = system.PowerState === 'On' ? 'On' : 'Off';
  }

  get action(): Document | undefined {
    return this.system.Actions?.['#ComputerSystem.Reset'];
  }

  /** Ends any transition in this state, at once. */
  set(state: State): void {
    clearTimeout(this.#pending?.timer);
    this.#pending = undefined;
    this.system.PowerState = state;
    if (this.#settled === state) return;
    this.#settled = state;
    if (state === 'Off') this.#refusalsLeft = 2;
    this.onChange(state);
  }

  hold(): () => void {
    this.#held = true;
    return () => {
      this.#held = false;
      this.#settleIfDue();
    };
  }

  noteRead(): void {
    if (!this.#pending) return;
    this.#pending.readsLeft--;
    this.#settleIfDue();
  }

  stop(): void {
    clearTimeout(this.#pending?.timer);
  }

  reset(type: string): Answer {
    const opposite = this.#settled === 'On' ? 'Off' : 'On';
    const state = type === 'PushPowerButton' ? opposite : ENDS_IN.get(type);
    const known = state !== undefined || type === 'Nmi' || RESTARTS.includes(type);
    if (!known || this.#allowedTypes()?.includes(type) === false) {
      return failure(400, 'ActionParameterValueNotInList', `${type} is not an accepted ResetType.`);
    }
    if (state) return this.#request(type, state);
    if (type === 'Nmi') {
      this.nmis++;
    } else {
      this.set('Off');
      this.#begin('On');
    }
    return NO_CONTENT;
  }

  #allowedTypes(): string[] | undefined {
    const info = this.documents.get(keyOf(this.action?.['@Redfish.ActionInfo'] ?? ''));
    return this.action?.['ResetType@Redfish.AllowableValues'] ?? info?.Parameters?.[0]?.AllowableValues;
  }

  #request(type: string, state: State): Answer {
    const has = (quirk: Quirk): boolean => this.quirks.has(quirk);
    const wrongState = failure(400, 'InvalidOperationForSystemState', 'Not possible in this power state.');
    if ((this.#pending?.state ?? this.#settled) === state) {
      if (has('same-state-conflict'))
        return failure(409, 'PSU501', `The server is already powered ${state}.`);
      return has('same-state-invalid') ? wrongState : NO_CONTENT;
    }
    if (state === 'On' && this.#refusalsLeft-- > 0) {
      if (has('power-on-conflict'))
        return failure(409, 'ActionParameterValueConflict', 'On is not possible yet.');
      if (has('power-on-not-ready')) return wrongState;
    }
    const ignored =
      (state === 'On' && this.#onRequests++ === 0 && has('first-power-on-ignored')) ||
      (type === 'GracefulShutdown' && has('soft-off-ignored'));
    if (!ignored) this.#begin(state);
    return NO_CONTENT;
  }

  #begin(state: State): void {
    clearTimeout(this.#pending?.timer);
    const pending: { state: State; readsLeft: number; timer?: NodeJS.Timeout } = {
      state,
      readsLeft: this.quirks.has('transitional-power') ? 4 : 0,
    };
    const elapsed = (): void => {
      pending.timer = undefined;
      this.#settleIfDue();
    };
    if (this.delayMs > 0) pending.timer = setTimeout(elapsed, this.delayMs);
    this.#pending = pending;
    this.system.PowerState = `Powering${state}`;
    this.#settleIfDue();
  }

  #settleIfDue(): void {
    const pending = this.#pending;
    if (pending && !this.#held && !pending.timer && pending.readsLeft <= 0) this.set(pending.state);
  }
}
