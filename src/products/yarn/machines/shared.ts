import { z } from 'zod';
import type { Address, Step, StepView } from '../../../index.js';
import { addressSchema } from '../../../kit/index.js';
import { at } from '../ids.js';
import { progressSchema } from '../protocol.js';
import { needsSchema } from '../spec.js';
import { diagnosticsSchema, outcomeSchema, workSchema } from '../work.js';

type InternalEvents<Plain extends string, Schemas> = Record<Plain, { internal: true }> & {
  [Name in keyof Schemas]: { internal: true; data: Schemas[Name] };
};

/** Declares events that the machine API cannot send: those without data, then those with. */
export function internalEvents<const Plain extends string, Schemas extends Record<string, z.ZodType>>(
  plain: readonly Plain[],
  schemas: Schemas,
): InternalEvents<Plain, Schemas> {
  return Object.fromEntries([
    ...plain.map((name) => [name, { internal: true }]),
    ...Object.entries(schemas).map(([name, data]) => [name, { internal: true, data }]),
  ]);
}

export const storedFormat = z.literal(1).default(1);
export const withDiagnostics = z.object({ diagnostics: diagnosticsSchema });
export type WithDiagnostics = z.output<typeof withDiagnostics>;
export const withNode = z.object({ node: z.string() });
export type WithNode = z.output<typeof withNode>;

export const APPS_ROUTE = '/ws/v1/cluster/apps';

/** Lets `?label=app=…` find everything that belongs to one application. */
export const ofApplication = {
  managedBy: APPS_ROUTE,
  labels: ({ app }: { readonly app: string }): Record<string, string> => ({ app }),
};

/** A container's exit code is a label too, since its last state does not tell whether it failed. */
export const ofContainer = {
  ...ofApplication,
  labels: ({
    app,
    exitStatus,
  }: {
    readonly app: string;
    readonly exitStatus: number | null;
  }): Record<string, string | undefined> => ({ app, exitStatus: exitStatus?.toString() }),
};

/** The commands by which a container keeps its owner informed. `CONTAINER_ENDED` comes once, and last. */
export const containerNews = {
  CONTAINER_PLACED: withNode,
  CONTAINER_STARTED: z.object({}),
  CONTAINER_PROGRESS: progressSchema.pick({ progress: true, status: true }),
  CONTAINER_ENDED: outcomeSchema,
};

export const containerRequestSchema = z.object({
  app: z.string(),
  owner: addressSchema,
  work: workSchema,
  needs: needsSchema,
  /** The node of an earlier failure: used only if no other has room. */
  avoid: z.string().nullish(),
});

export function requestContainer(
  step: Pick<Step, 'spawn'>,
  id: string,
  request: z.input<typeof containerRequestSchema>,
): void {
  step.spawn(at('rmContainer', id), request);
}

export function tellParent(step: Pick<Step, 'send' | 'parent'>, event: string, data?: unknown): void {
  if (step.parent) step.send(step.parent, event, data);
}

export const newsSchema = z.object({ event: z.string(), data: z.unknown().optional() });

/**
 * The command `NEWS`. It raises the event that it carries, except in the states given for that event. There the
 * event has crossed a kill or an end, and Hadoop's table has no row for it.
 */
export function takeNews(tooLate: Readonly<Record<string, readonly string[]>>): (
  step: Pick<Step<unknown, z.output<typeof newsSchema>>, 'state' | 'payload' | 'quiet'> & {
    raise(event: never, data?: unknown): void;
  },
) => void {
  return (step) => {
    const { event, data } = step.payload;
    step.quiet();
    if (!tooLate[event]?.includes(step.state)) step.raise(event as never, data);
  };
}

/** Deletes an instance, and has its children do the same. */
export function purge(step: Pick<Step, 'send' | 'deleteInstance'>, children: readonly Address[] = []): void {
  for (const child of children) step.send(child, 'PURGE');
  step.deleteInstance();
}

export function isIn<State extends string>(
  { state }: Pick<StepView<unknown, unknown, State>, 'state'>,
  ...states: NoInfer<State>[]
): boolean {
  return states.includes(state);
}

export const without = <Item>(items: readonly Item[], gone: Item): Item[] =>
  items.filter((item) => item !== gone);
export const including = <Item>(items: readonly Item[], added: Item): Item[] => [
  ...new Set([...items, added]),
];
export const range = (from: number, to: number): number[] =>
  Array.from({ length: Math.max(to - from, 0) }, (_, offset) => from + offset);

/** Rows that accept events and change nothing, as Hadoop has for those that may come late. */
export function ignore<const State extends string, const Events extends readonly string[]>(
  state: State,
  events: Events,
): { from: State; event: Events; to: State } {
  return { from: state, event: events, to: state };
}

type SelfLoops<States, Event, Action> = {
  [Index in keyof States]: { from: States[Index]; event: Event; to: States[Index]; action: Action };
};

/** A row for each of the states, which handles the event and stays there. */
export function stay<const States extends readonly string[], const Event extends string, Action = undefined>(
  states: States,
  event: Event,
  action?: Action,
): SelfLoops<States, Event, Action> {
  return states.map((from) => ({ from, event, to: from, action })) as SelfLoops<States, Event, Action>;
}
