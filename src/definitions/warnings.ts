import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { ANY_FIELD } from '../core/accepts.js';
import { isBounded, pathOf } from '../core/check.js';
import { checkMachine, type Machine, rowsOf, type StateNode, type Warning } from '../core/index.js';
import { failureEventOf, NO_EVENT } from '../core/machine.js';
import { rowsFor } from '../core/reach.js';
import { listOf } from '../core/statements.js';
import { suggestion } from '../core/suggest.js';
import { acceptedBy } from './accepts.js';
import { fieldsUsedBy } from './compile.js';
import type { MachineFile } from './fields.js';
import { answerEvents, hooksByState } from './sent-events.js';
import { eventForStatus, sendsEnvelope } from './webhooks/request.js';
import { planOf } from './webhooks/webhook.js';

export interface MachineWarning extends Fault {
  readonly code:
    | Warning['code']
    | 'unhandled-failure'
    | 'unused-event'
    | 'accepts-any'
    | 'unanswered-202'
    | 'not-internal'
    | 'no-success'
    | 'similar-field'
    | 'unknown-child';
}

/** What is allowed in a machine but probably not meant. */
export function warningsFor(machine: Machine, file?: MachineFile): MachineWarning[] {
  const states = [...machine.states.values()];
  return [
    ...checkMachine(machine),
    ...states.flatMap((state) => unhandledFailure(machine, state) ?? []),
    ...states.flatMap((state) => unreportedSuccess(machine, state) ?? []),
    ...unansweredCalls(machine),
    ...forgeableEvents(machine, file),
    ...unusedEvents(machine),
    ...(file ? [...openEvents(file), ...similarFields(file)] : []),
  ];
}

function unhandledFailure(machine: Machine, state: StateNode): MachineWarning | undefined {
  const { name, hook } = state;
  if (hook === undefined || isBounded(machine, state)) return undefined;
  // Another API's call that failed may have taken effect. A problem is then the safe result, since `retry` keeps its key.
  const plan = planOf(machine.hooks.get(hook)?.run);
  if (plan && !sendsEnvelope(plan)) return undefined;
  const event = failureEventOf(machine, hook);
  if (rowsFor(state, event).length > 0 || machine.commands.has(event)) return undefined;
  const message = `${quote(name)} can wait for ever if its hook fails: give it a timeout, or a transition for ${quote(event)}`;
  return { code: 'unhandled-failure', path: [...pathOf(state), 'hook'], message };
}

function unreportedSuccess(machine: Machine, state: StateNode): MachineWarning | undefined {
  const plan = planOf(machine.hooks.get(state.hook ?? '')?.run);
  if (!plan || sendsEnvelope(plan) || state.terminal || state.stable || rowsFor(state, NO_EVENT).length > 0)
    return undefined;
  if (
    (plan.onSuccess ??
      eventForStatus(plan, 200) ??
      eventForStatus(plan, 201) ??
      eventForStatus(plan, 204)) !== undefined
  )
    return undefined;
  const message = `nothing happens in ${quote(state.name)} when ${quote(String(state.hook))} succeeds: give the hook "onSuccess", or mark the state stable`;
  return { code: 'no-success', path: [...pathOf(state), 'hook'], message };
}

/** A field that nothing declares may come with the starting data, unless it looks like a slip for one that is declared. */
function similarFields(file: MachineFile): MachineWarning[] {
  const { read, written } = fieldsUsedBy(file);
  const accepted = Object.keys(file.events ?? {}).flatMap((event) => acceptedBy(file, event));
  const declared = [...written, ...Object.keys(file.data ?? {}), ...accepted];
  const secrets = listOf(file.secrets);
  const uses = [
    ...[...read].map(([field, path]) => ({ field, path, known: [...declared, ...secrets] })),
    ...secrets.map((field) => ({ field, path: ['secrets'], known: [...declared, ...read.keys()] })),
  ];
  return uses.flatMap(({ field, path, known }) => {
    const hint = known.includes(field) ? '' : suggestion(field, known);
    return hint
      ? { code: 'similar-field', path, message: `nothing else names the field ${quote(field)}${hint}` }
      : [];
  });
}

/** What only the service can tell: whether the children's machines are there, and can be cancelled. */
export async function childWarnings(
  machine: Machine,
  find: (name: string) => Promise<Machine | undefined>,
): Promise<MachineWarning[]> {
  const warnings: MachineWarning[] = [];
  for (const state of machine.states.values()) {
    if (!state.children) continue;
    const { machine: name, cancel } = state.children;
    const child = await find(name);
    const path = [...pathOf(state), 'children'];
    if (!child)
      warnings.push({
        code: 'unknown-child',
        path: [...path, 'machine'],
        message: `there is no machine ${quote(name)} yet`,
      });
    else if (cancel !== undefined && !child.events.has(cancel))
      warnings.push({
        code: 'unknown-child',
        path: [...path, 'cancel'],
        message: `${name} has no event ${quote(cancel)}${suggestion(cancel, child.events.keys())}`,
      });
  }
  return warnings;
}

/** A 202 sends no event, and nothing is left at work that could fail. */
function unansweredCalls(machine: Machine): MachineWarning[] {
  return [...hooksByState(machine)].flatMap(([state, hooks]) => {
    const hook = [...hooks].find((name) => {
      const plan = planOf(machine.hooks.get(name)?.run);
      return plan && eventForStatus(plan, 202) === undefined;
    });
    if (
      hook === undefined ||
      isBounded(machine, state) ||
      (state.hook === undefined && state.timers.length > 0)
    )
      return [];
    const message = `${quote(state.name)} can wait for ever if ${quote(hook)} is answered with 202: give it a timer, or name an event for 202 in "onStatus"`;
    return { code: 'unanswered-202', path: [...pathOf(state), 'hook'], message };
  });
}

/** Events that report work as done. A caller who sent one would skip that work. */
function forgeableEvents(machine: Machine, file: MachineFile | undefined): MachineWarning[] {
  const reports: [Fault['path'], string | undefined][] = [];
  for (const state of machine.states.values()) {
    const path = pathOf(state);
    reports.push(
      [[...path, 'onDone'], state.onDone],
      [[...path, 'children', 'onDone'], state.children?.onDone],
    );
  }
  for (const [name, { run }] of machine.hooks) {
    const plan = planOf(run);
    // An endpoint that knows us may answer 202, and then has to send the event as a caller.
    if (plan && !sendsEnvelope(plan))
      reports.push(
        ...answerEvents(plan).map(([field, event]): [Fault['path'], string] => [
          ['hooks', name, ...field],
          event,
        ]),
      );
  }
  return reports.flatMap(([path, event]) => {
    if (event === undefined || (file?.events?.[event] ?? machine.events.get(event))?.internal !== undefined)
      return [];
    const message = `any caller may send ${quote(event)}, and so skip the work that it reports: set "internal" for it under "events"`;
    return { code: 'not-internal', path, message };
  });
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
