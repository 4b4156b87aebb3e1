import { formatDuration } from '../base/duration.js';
import { type Machine, rowsOf, type StateNode } from './machine.js';

export interface StateDescription {
  stable?: true;
  terminal?: true;
  target?: string;
  timeout?: { after: string; event: string };
  react?: string;
}

/** A machine's table in the JSON definition format, one row per state and event. Code is left out. */
export interface MachineDescription {
  name: string;
  version: number;
  description?: string;
  initial: string;
  states: Record<string, StateDescription>;
  /** Listed when some are internal. */
  events?: Record<string, { internal?: true }>;
  transitions: { from: string; event: string; to: string | string[] }[];
}

export function describeMachine(machine: Machine): MachineDescription {
  const { name, version, description, initial } = machine;
  const events = [...machine.events].map(
    ([event, { internal }]) => [event, internal ? { internal } : {}] as const,
  );
  return {
    name,
    version,
    description,
    initial,
    states: Object.fromEntries(
      [...machine.states.values()].map((state) => [state.name, describeState(state)]),
    ),
    events: events.some(([, { internal }]) => internal) ? Object.fromEntries(events) : undefined,
    transitions: rowsOf(machine).map(({ from, event, to }) => ({
      from,
      event,
      to: (to.length === 1 && to[0]) || [...to],
    })),
  };
}

function describeState({ stable, terminal, target, timeout, react }: StateNode): StateDescription {
  return {
    ...(stable && { stable }),
    ...(terminal && { terminal }),
    ...(target !== null && { target }),
    ...(timeout && { timeout: { after: formatDuration(timeout.after), event: timeout.event } }),
    ...(typeof react === 'string' && { react }),
  };
}
