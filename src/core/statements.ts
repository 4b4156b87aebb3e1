import { toMilliseconds } from '../base/duration.js';
import type { OneOrMany, Raise, Statements, StateRules } from './definition.js';
import type { Draft } from './draft.js';
import { MAX_DELAYED_RAISES } from './limits.js';
import { fill } from './template.js';

export function listOf<Item>(items: OneOrMany<Item> | undefined): readonly Item[] {
  return Array.isArray(items) ? items : items === undefined ? [] : [items as Item];
}

export function raisesOf({ raise }: Pick<Statements, 'raise'>): Exclude<Raise, string>[] {
  return listOf(raise).map((each) => (typeof each === 'string' ? { event: each } : each));
}

export function runStatements(draft: Draft, statements: Statements): void {
  if (statements.set) draft.update(fill(statements.set, draft) as object);
  if (statements.raise === undefined) return;
  for (const { event: name, after } of raisesOf(statements)) {
    if (after === undefined) draft.enqueue({ name, isOptional: true });
    else if (draft.timers.filter(({ state }) => state === undefined).length >= MAX_DELAYED_RAISES)
      throw new Error(`${MAX_DELAYED_RAISES} delayed events are pending already`);
    else draft.timers = [...draft.timers, { name, at: draft.now + toMilliseconds(after), since: draft.now }];
  }
}

/** Runs a state's `enter` or `exit`. */
export function runStateAction(draft: Draft, action: StateRules['enter']): void {
  if (typeof action === 'function') action(draft);
  else if (action) runStatements(draft, action);
}
