import type {
  MachineBehaviour,
  MachineIdentity,
  MachineOptions,
  OneOrMany,
  PayloadOf,
  StateRules,
  Step,
  TransitionRules,
} from './definition.js';

/** Nothing is inferred for a row with no event. */
type NamesIn<Names> = unknown extends Names
  ? never
  : Names extends readonly (infer Name)[]
    ? Name & string
    : Names & string;

/** The declared events, or else those that the table and the commands name. */
export type EventNames<RowEvents extends readonly unknown[], Command, Events> = [Events] extends [undefined]
  ? { [Index in keyof RowEvents]: NamesIn<RowEvents[Index]> }[number] | (Command & string)
  : keyof Events & string;

type KnownEvent<Events> = [Events] extends [undefined] ? unknown : OneOrMany<keyof Events>;

/** A row for one of the declared events, with that event's payload. For a table that is built on its own. */
export type TransitionOf<
  Data,
  State extends string,
  Events,
  Name extends keyof Events & string = keyof Events & string,
> = {
  [Each in Name]: { readonly event: Each } & TransitionRules<
    Data,
    PayloadOf<Events, Each>,
    State,
    keyof Events & string
  >;
}[Name];

/** The keys of every level add to `State`. */
type StateTree<State extends string, Rules> = {
  readonly [Name in State]?: { readonly states?: StateTree<State, Rules> } & Rules;
};

/**
 * A `MachineDefinition` whose names are inferred. `RowEvents` holds the `event` of each transition,
 * which is how each action gets the payload type of its own events.
 */
export type InferredDefinition<
  Data,
  State extends string,
  RowEvents extends readonly unknown[],
  Command extends string,
  Events,
> = MachineIdentity<Data> & {
  readonly states: StateTree<State, NoInfer<StateRules<Data, State, EventNames<RowEvents, Command, Events>>>>;
  readonly events?: Events;
  readonly transitions: {
    readonly [Index in keyof RowEvents]: { readonly event?: RowEvents[Index] } & NoInfer<
      | ({ readonly event?: KnownEvent<Events> } & TransitionRules<
          Data,
          PayloadOf<Events, NamesIn<RowEvents[Index]>>,
          State,
          EventNames<RowEvents, Command, Events>
        >)
      // The rows of a computed list share one entry of `RowEvents`, so they are told apart by their `event`.
      | (number extends Index ? TransitionOf<Data, State, Events> : never)
    >;
  };
  readonly commands?: {
    readonly [Name in Command]: NoInfer<
      (step: Step<Data, PayloadOf<Events, Name>, State, EventNames<RowEvents, Command, Events>>) => void
    >;
  };
} & NoInfer<MachineBehaviour<Data, State, EventNames<RowEvents, Command, Events>> & MachineOptions<Data>>;
