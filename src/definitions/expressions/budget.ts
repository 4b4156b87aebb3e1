import { weightOf } from './values.js';

// The library limits only an expression's text. So every value that one reads or makes is charged to a budget.

/** For all the expressions of one step or one call: about eight times the largest data. */
const BUDGET = 2_000_000;
/** For each item of a loop, on top of its body. A body that fails costs the library an error. */
const PER_ITEM = 50;

const OVER_BUDGET = new Error('it needs more work than one event may take');

const budgets = new WeakMap<object, { left: number }>();
/** Evaluation is synchronous, so there is one at a time. */
let current = { left: 0 };

/** Runs `evaluate` on the budget of `owner`. */
export function withinBudget(owner: object, evaluate: () => unknown): unknown {
  current = budgets.get(owner) ?? { left: BUDGET };
  budgets.set(owner, current);
  const result = evaluate();
  // `||` and `exists` pass over an error, ours too.
  spend(0);
  return result;
}

export function charge<Value>(value: Value): Value {
  spend(weightOf(value, current.left));
  return value;
}

export function chargeLoop<Items>(items: Items, bodySize: bigint): Items {
  const count = items instanceof Map ? items.size : Object.keys(Object(items)).length;
  spend(count * (PER_ITEM + Number(bodySize)));
  return items;
}

function spend(units: number): void {
  current.left -= units;
  if (current.left < 0) throw OVER_BUDGET;
}
