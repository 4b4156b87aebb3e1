import type { z } from 'zod';
import { formatDuration, toMilliseconds } from '../base/duration.js';
import type { Statements, StateRules } from './definition.js';
import type { FileState, transitionFields } from './fields.js';
import { type Machine, NO_EVENT, type Row, rowsOf, type StateNode, type TimerRule } from './machine.js';
import { raisesOf } from './statements.js';
import { mapLeaves, sourceOf } from './template.js';

export type StateDescription = FileState;
export type RowDescription = z.output<typeof transitionFields.file> & { from: string };

/** A machine's table in the JSON definition format, one row per state and event. Code is left out. */
export interface MachineDescription {
  name: string;
  version: number;
  description?: string;
  initial: string;
  retention?: string;
  states: Record<string, StateDescription>;
  /** Listed when some are internal. */
  events?: Record<string, { internal?: true }>;
  transitions: RowDescription[];
}

/** Stands for a function where leaving it out would change the table's meaning. */
const CODE = '(code)';

/** With `isFile`, it also has what refers to a file's own hooks and expressions. */
export function describeMachine(machine: Machine, { isFile = false } = {}): MachineDescription {
  const { name, version, description, initial, root } = machine;
  const { retention } = machine.options;
  const events = [...machine.events].map(
    ([event, { internal }]) => [event, internal ? { internal } : {}] as const,
  );
  return {
    name,
    version,
    description,
    initial,
    retention: retention === undefined ? undefined : formatDuration(toMilliseconds(retention)),
    states: describeInside(root, isFile),
    events: events.some(([, { internal }]) => internal) ? Object.fromEntries(events) : undefined,
    transitions: rowsOf(machine).map((row) => describeRow(row, isFile)),
  };
}

function describeInside(
  { substates, histories }: StateNode,
  isFile: boolean,
): Record<string, StateDescription> {
  return Object.fromEntries(
    [...substates, ...histories].map((node) => [node.name, describeState(node, isFile)]),
  );
}

function describeState(node: StateNode, isFile: boolean): StateDescription {
  const { stable, terminal, failed, parallel, target, react, defer, children, initial, history, onDone } =
    node;
  const { timeout } = node;
  const timers = node.timers.filter((timer) => timer !== timeout);
  const action = (given: StateRules['enter']): FileState['enter'] =>
    typeof given === 'object' ? describeStatements(given, isFile) : undefined;
  return defined({
    stable: stable || undefined,
    terminal: terminal || undefined,
    failed: failed || undefined,
    target: target ?? undefined,
    timeout: timeout && { after: formatDuration(timeout.after ?? 0), event: timeout.event },
    timers:
      timers.length > 0
        ? Object.fromEntries(timers.map((timer) => [timer.name, describeTimer(timer)]))
        : undefined,
    react: typeof react === 'string' ? react : undefined,
    hook: isFile ? node.hook : undefined,
    enter: action(node.enter),
    exit: action(node.exit),
    defer: defer.length > 0 ? [...defer] : undefined,
    children:
      children &&
      defined({
        ...children,
        each: children.each && textOf(children.each),
        data: isFile ? sources(children.data) : undefined,
      }),
    history,
    initial,
    parallel: parallel || undefined,
    onDone,
    states: node.substates.length > 0 ? describeInside(node, isFile) : undefined,
  });
}

function describeTimer({ after, every, at, event }: TimerRule): NonNullable<FileState['timers']>[string] {
  if (at) return { at: textOf(at), event };
  return every === undefined
    ? { after: formatDuration(after ?? 0), event }
    : { every: formatDuration(every), event };
}

function describeRow(row: Row, isFile: boolean): RowDescription {
  const { from, event, to, isFork, reenter, guard, otherwise, hook } = row;
  return defined({
    from,
    event: event === NO_EVENT ? undefined : event,
    ...(isFork ? { toAll: [...to] } : { to: to.length > 1 ? [...to] : to[0] }),
    reenter: reenter || undefined,
    guard: guard && (isFile || otherwise || event === NO_EVENT) ? textOf(guard) : undefined,
    ...describeStatements(row, isFile),
    hook: isFile ? hook : undefined,
  });
}

function describeStatements(statements: Statements, isFile: boolean): NonNullable<FileState['enter']> {
  const raise = raisesOf(statements).map(({ event, after }) =>
    after === undefined ? event : { event, after: formatDuration(toMilliseconds(after)) },
  );
  const set = isFile ? (sources(statements.set) as Record<string, unknown> | undefined) : undefined;
  return defined({ set, raise: raise.length > 0 ? raise : undefined });
}

export function textOf(compiled: unknown): string {
  return sourceOf(compiled) ?? CODE;
}

function sources(template: unknown): unknown {
  return mapLeaves(template, (leaf) => sourceOf(leaf) ?? leaf);
}

function defined<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
