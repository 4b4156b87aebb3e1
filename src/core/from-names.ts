/** An object with an entry for each name. Unlike `Object.fromEntries`, it keeps the names in its type. */
export function fromNames<const Name extends string, Value>(
  names: readonly Name[],
  entryFor: (name: Name) => Value,
): Record<Name, Value> {
  return Object.fromEntries(names.map((name) => [name, entryFor(name)])) as Record<Name, Value>;
}
