import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { type Machine, rowsOf } from '../core/index.js';
import { failureEventOf } from '../core/machine.js';
import { suggestion } from '../core/suggest.js';
import type { MachineFile } from './fields.js';

// Checks of the events that a machine file's timeouts, reactions and webhooks send.

export function* unhandledSuccesses({ hooks = {}, transitions }: MachineFile): Generator<Fault> {
  const events = new Set(transitions.flatMap(({ event }) => event));
  for (const [name, { onSuccess }] of Object.entries(hooks)) {
    if (onSuccess === undefined || events.has(onSuccess)) continue;
    const message = `no transition handles ${quote(onSuccess)}${suggestion(onSuccess, events)}`;
    yield { path: ['hooks', name, 'onSuccess'], message };
  }
}

/**
 * These events carry no `to`, and a file has no action to pick a target.
 * On a row with several, they would be dropped.
 */
export function* unpickedTargets(machine: Machine, { hooks = {} }: MachineFile): Generator<Fault> {
  for (const [state, atWork] of hooksByState(machine)) {
    const { timeout, react, rows } = machine.states.get(state) ?? {};
    const sent: [Fault['path'], unknown][] = [
      [['states', state, 'timeout', 'event'], timeout?.event],
      [['states', state, 'react'], react],
    ];
    for (const hook of atWork) {
      sent.push(
        [['hooks', hook, 'onSuccess'], hooks[hook]?.onSuccess],
        [['hooks', hook, 'onFailure'], failureEventOf(machine, hook)],
      );
    }
    for (const [path, event] of sent) {
      if (typeof event !== 'string' || (rows?.get(event)?.to.length ?? 0) < 2) continue;
      const message = `${quote(event)} has several targets from ${quote(state)}, and nobody to pick one here`;
      yield { path, message };
    }
  }
}

/** The hooks that can be at work in each state: its own, and those of the rows that lead there. */
function hooksByState(machine: Machine): Map<string, Set<string>> {
  const hooks = new Map(
    [...machine.states].map(([name, { hook }]) => [name, new Set(hook === undefined ? [] : [hook])]),
  );
  for (const { hook, to } of rowsOf(machine))
    if (hook !== undefined) for (const state of to) hooks.get(state)?.add(hook);
  return hooks;
}
