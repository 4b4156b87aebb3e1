import { createHash } from 'node:crypto';
import { maskSealed } from '../../base/secrets.js';
import { type Address, type HookOutcome, hooksOf, type MachineEvent } from '../../core/index.js';
import { formatAddress } from '../../runtime/address.js';
import type { CallRef } from '../../runtime/entity/calls.js';
import { type EntityState, instanceOf } from '../../runtime/entity/state.js';
import type { Instance } from '../../runtime/instance.js';
import type { Request } from '../../runtime/operations.js';
import { START } from '../memory-driver.js';

/** A call that was superseded after it may have left. */
export interface OpenCall extends CallRef {
  readonly address: Address;
  readonly hook: string;
  readonly answers: readonly HookOutcome[];
}

/** All the instances at one moment, and all that is on its way to them. */
export interface Situation {
  readonly now: number;
  /** By `machine/id`. */
  readonly entities: ReadonlyMap<string, EntityState>;
  readonly claims: ReadonlyMap<string, Address>;
  readonly inFlight: readonly Request[];
  readonly openCalls: readonly OpenCall[];
  /** The `late` events that have come. */
  readonly arrived: readonly string[];
}

export const NOTHING: Situation = {
  now: START,
  entities: new Map(),
  claims: new Map(),
  inFlight: [],
  openCalls: [],
  arrived: [],
};

const TIME = /\b[12]\d{12}\b|\b20\d\d-\d\d-\d\dT[\d:.]+Z/g;

export function instancesIn({ entities }: Situation): Instance[] {
  return [...entities.values()].flatMap((entity) => instanceOf(entity) ?? []);
}

/** Messages keep their order only within one of these. */
export const channelOf = ({ by, address }: Request): string => `${by} ${formatAddress(address)}`;

/**
 * The same for two situations that behave alike. It leaves out what only counts steps, and keeps of a time only
 * whether it has come. `enabled` names an instance's timers that can fire next.
 */
export function keyOf(situation: Situation, enabled: (entity: EntityState) => readonly string[]): string {
  const { now, entities, inFlight, openCalls, arrived } = situation;
  const parts = [
    ...[...entities.values()].map((entity) => `${essenceOf(entity)}${enabled(entity)}`).sort(),
    // The sort is stable, so each channel keeps its order.
    ...inFlight
      .toSorted((a, b) => (channelOf(a) < channelOf(b) ? -1 : Number(channelOf(a) > channelOf(b))))
      .map((message) => channelOf(message) + JSON.stringify(message.intent)),
    ...openCalls.map(({ address, hook, answers }) => JSON.stringify([address, hook, answers])).sort(),
    ...arrived.toSorted(),
  ];
  const text = maskSealed(parts.join('\n')).replace(TIME, (time) => {
    const at = time.includes('-') ? Date.parse(time) : Number(time);
    return at < START ? time : at <= now ? 'past' : 'future';
  });
  return createHash('sha1').update(text).digest('base64');
}

const essences = new WeakMap<EntityState, string>();

function essenceOf(entity: EntityState): string {
  const { instance } = entity;
  if (!instance) return '';
  let essence = essences.get(entity);
  if (essence === undefined) {
    const { machine, id, parent, state, active, target, data, remembered, children } = instance;
    essence = JSON.stringify([
      [machine, id, parent, state, active, target, remembered, children],
      Object.entries(JSON.parse(data) ?? {}).sort(([a], [b]) => (a < b ? -1 : 1)),
      instance.timers?.map((timer) => [timer.name, timer.state, timer.at === null]),
      hooksOf(instance)
        .map((hook) => JSON.stringify([hook.name, hook.state, hook.input, hook.memo]))
        .sort(),
      instance.deferred?.map((event: MachineEvent) => [event.name, event.data, event.to]),
    ]);
    essences.set(entity, essence);
  }
  return essence;
}
