import type { StoredEntity } from '../../runtime/durable/stored-entity.js';
import { type CallRef, findCall, setStarted, startedCalls } from '../../runtime/entity/calls.js';
import type { EntityState } from '../../runtime/entity/state.js';
import { type Operation, unwrap, wrap } from '../../runtime/operations.js';

/** The calls whose answers have arrived, and wait to be applied. */
export function answeredCalls({ state, held }: StoredEntity): CallRef[] {
  const waiting = [
    ...(state?.parked ?? []),
    ...(state?.spill?.tail ?? []),
    ...(held?.operations.map(unwrap) ?? []),
  ];
  return waiting.flatMap((operation) => (operation?.op === 'result' ? operation : []));
}

/** An entity as a service needs it that has none of its index rows or orchestrations. Its next flush makes them. */
export function restoredEntity(exported: StoredEntity, isExact: boolean): StoredEntity {
  const { state, held } = isExact ? exported : withoutOrder(exported);
  if (!state) return { held };
  const cleanups = state.cleanups?.filter(({ kind }) => kind !== 'orchestration');
  const restored: EntityState = {
    ...state,
    published: state.revision - 1,
    alarms: [],
    alarmIds: undefined,
    cleanups: cleanups?.length ? cleanups : undefined,
  };
  const answered = answeredCalls(exported);
  setStarted(
    restored,
    startedCalls(state).filter((call) => findCall(answered, call)),
  );
  return { state: restored, held };
}

/** A live export lacks the messages that were in a queue. Those behind them would wait for ever. */
function withoutOrder({ state, held }: StoredEntity): StoredEntity {
  const free = <Queued extends Operation>(operation: Queued): Queued => ({ ...operation, after: undefined });
  return {
    state: state && {
      ...state,
      lastSent: [],
      messages: state.messages.map(free),
      early: [],
      parked: [...state.early, ...state.parked].map(free),
      setback: state.early.length > 0 ? { count: 0, retryAt: 0 } : state.setback,
    },
    held: held && {
      ...held,
      operations: held.operations
        .flatMap((input) => unwrap(input) ?? [])
        .map(free)
        .map(wrap),
    },
  };
}
