import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { checkMachine, type Machine, rowsOf, type StateNode, type Warning } from '../core/index.js';
import { failureEventOf, handles } from '../core/machine.js';
import { ANY_FIELD, acceptedBy } from './accepts.js';
import type { MachineFile } from './fields.js';

export interface MachineWarning extends Fault {
  readonly code: Warning['code'] | 'unhandled-failure' | 'unused-event' | 'accepts-any';
}

/** What is allowed in a machine but probably not meant. */
export function warningsFor(machine: Machine, file?: MachineFile): MachineWarning[] {
  const states = [...machine.states.values()];
  return [
    ...checkMachine(machine),
    ...states.flatMap((state) => unhandledFailure(machine, state) ?? []),
    ...unusedEvents(machine),
    ...(file ? openEvents(file) : []),
  ];
}

function unhandledFailure(machine: Machine, state: StateNode): MachineWarning | undefined {
  const { name, hook, stable, terminal, timeout } = state;
  if (hook === undefined || stable || terminal || timeout) return undefined;
  const event = failureEventOf(machine, hook);
  if (handles(machine, name, event)) return undefined;
  const message = `${quote(name)} can wait for ever if its hook fails: give it a timeout, or a transition for ${quote(event)}`;
  return { code: 'unhandled-failure', path: ['states', name, 'hook'], message };
}

function unusedEvents(machine: Machine): MachineWarning[] {
  const handled = new Set([...rowsOf(machine).map(({ event }) => event), ...machine.commands.keys()]);
  return [...machine.events.keys()]
    .filter((event) => !handled.has(event))
    .map((event) => ({
      code: 'unused-event',
      path: ['events', event],
      message: `no transition handles ${quote(event)}`,
    }));
}

function openEvents(file: MachineFile): MachineWarning[] {
  return Object.keys(file.events ?? {})
    .filter((event) => acceptedBy(file, event).includes(ANY_FIELD))
    .map((event) => ({
      code: 'accepts-any',
      path: ['events', event, 'accepts'],
      message: `whoever may send ${quote(event)} can change every field of the data: list those that it is for`,
    }));
}
