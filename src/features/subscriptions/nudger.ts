import { messageOf } from '../../base/errors.js';
import type { Services } from '../../kit/services.js';
import { type ChangeFilter, type ChangeSummary, matches } from './changes.js';
import { UNNOTICED_MS } from './machine.js';
import { SUBSCRIPTION_MACHINE, type Subscription } from './subscription.js';

/** Changes within this time share one nudge. */
const GATHER_MS = 100;
const AFTER_START_MS = 1000;
const CLOCK_SKEW_MS = 1000;

interface Listener {
  readonly id: string;
  readonly filter: ChangeFilter;
}

/** Wakes the subscriptions that a change stored by this process concerns. With none, it costs a list now and then. */
export class Nudger {
  /** One of each kind. */
  #changes = new Map<string, ChangeSummary>();
  #listeners: { at: number; all: Listener[] } | undefined;
  #isScheduled = false;
  /** The last process may have ended between a change and its nudge. */
  #nudgeAll = true;

  constructor(private readonly services: Services) {}

  start(): void {
    this.services.telemetry.on('change', ({ from, to, entered }, { machine, id }) => {
      if (machine === SUBSCRIPTION_MACHINE) this.#listeners = undefined;
      else {
        this.#changes.set(JSON.stringify([machine, to, from === to, entered]), {
          machine,
          id,
          from,
          to,
          entered,
        });
        this.schedule(GATHER_MS);
      }
    });
    setTimeout(() => this.schedule(0), AFTER_START_MS).unref();
  }

  private schedule(delay: number): void {
    if (this.#isScheduled || (this.#changes.size === 0 && !this.#nudgeAll)) return;
    this.#isScheduled = true;
    setTimeout(async () => {
      await this.nudge().catch((error: unknown) =>
        this.services.log.warn('Subscriptions could not be woken, and will look for themselves', {
          error: messageOf(error),
        }),
      );
      this.#isScheduled = false;
      this.schedule(GATHER_MS);
    }, delay).unref();
  }

  private async nudge(): Promise<void> {
    const changes = [...this.#changes.values()];
    const everyone = this.#nudgeAll;
    this.#changes = new Map();
    this.#nudgeAll = false;
    const concerned = (await this.listeners()).filter(
      ({ filter }) => everyone || changes.some((change) => matches(this.services, filter, change)),
    );
    const subscriptions = this.services.instances<string, Subscription>(SUBSCRIPTION_MACHINE);
    await Promise.all(
      concerned.map(async ({ id }) => {
        const { state, hook } = (await subscriptions.find(id)) ?? {};
        // A retry that is still some way off will find the change by itself.
        const isBackingOff = (hook?.notBefore ?? 0) > Date.now() + CLOCK_SKEW_MS;
        if (state === 'active' && !isBackingOff)
          await subscriptions.enqueue(id, { name: 'nudge' }, { by: 'statehouse' });
      }),
    );
  }

  private async listeners(): Promise<Listener[]> {
    if (this.#listeners && Date.now() < this.#listeners.at + UNNOTICED_MS) return this.#listeners.all;
    const listeners = { at: Date.now(), all: [] as Listener[] };
    this.#listeners = listeners;
    try {
      for await (const { id, data } of this.services
        .instances<string, Subscription>(SUBSCRIPTION_MACHINE)
        .scan())
        listeners.all.push({ id, filter: data.filter });
    } catch (error) {
      this.#listeners = undefined;
      throw error;
    }
    return listeners.all;
  }
}
