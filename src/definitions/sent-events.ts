import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { type Machine, rowsOf, type StateNode } from '../core/index.js';
import { failureEventOf } from '../core/machine.js';
import { rowsFor, targetSets } from '../core/reach.js';
import { listOf } from '../core/statements.js';
import { suggestion } from '../core/suggest.js';
import { commonAncestor } from '../core/tree.js';
import type { MachineFile } from './fields.js';
import type { CallPlan } from './webhooks/request.js';
import { planOf } from './webhooks/webhook.js';

// Checks of the events that a machine's webhooks send.

/** The events for a webhook's answers, each with its place in the hook. */
export function answerEvents({
  onSuccess,
  onStatus = {},
}: Pick<CallPlan, 'onSuccess' | 'onStatus'> = {}): [Fault['path'], string][] {
  const byStatus = Object.entries(onStatus).map(([status, event]): [Fault['path'], string] => [
    ['onStatus', status],
    event,
  ]);
  return onSuccess === undefined ? byStatus : [[['onSuccess'], onSuccess], ...byStatus];
}

export function* unhandledAnswers({ hooks = {}, transitions }: MachineFile): Generator<Fault> {
  const events = new Set(transitions.flatMap(({ event }) => listOf(event)));
  for (const [name, hook] of Object.entries(hooks)) {
    for (const [field, event] of answerEvents(hook)) {
      if (events.has(event)) continue;
      yield {
        path: ['hooks', name, ...field],
        message: `no transition handles ${quote(event)}${suggestion(event, events)}`,
      };
    }
  }
}

/** These events carry no `to`, and a file has no action to pick a target. */
export function* unpickedTargets(machine: Machine): Generator<Fault> {
  for (const [state, atWork] of hooksByState(machine)) {
    for (const hook of atWork) {
      const sent = answerEvents(planOf(machine.hooks.get(hook)?.run));
      sent.push([['onFailure'], failureEventOf(machine, hook)]);
      for (const [field, event] of sent) {
        if (!rowsFor(state, event).some(({ to, isFork }) => to.length > 1 && !isFork)) continue;
        const message = `${quote(event)} has several targets from ${quote(state.name)}, and nobody to pick one here`;
        yield { path: ['hooks', hook, ...field], message };
      }
    }
  }
}

/** The hooks that can be at work for each state: its own, and those of the rows that lead there. */
export function hooksByState(machine: Machine): Map<StateNode, Set<string>> {
  const hooks = new Map([...machine.states.values()].map((state) => [state, new Set(listOf(state.hook))]));
  for (const row of rowsOf(machine))
    if (row.hook !== undefined)
      for (const targets of targetSets(machine, row)) hooks.get(commonAncestor(targets))?.add(row.hook);
  return hooks;
}
