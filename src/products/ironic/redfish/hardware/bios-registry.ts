import { z } from 'zod';
import type { Connection } from '../connection.js';
import { flag, list, number, part, text } from '../fields.js';
import { lastSegment } from '../resources.js';

const registryFile = z.object({ Location: list(z.object({ Language: text, Uri: text })) });

const entry = z.object({
  AttributeName: z.string(),
  Type: text,
  Value: list(z.object({ ValueName: text, ValueDisplayName: text })),
  LowerBound: number,
  UpperBound: number,
  MinLength: number,
  MaxLength: number,
  ReadOnly: flag,
  WriteOnly: flag,
  Immutable: flag,
  ResetRequired: flag,
  IsSystemUniqueProperty: flag,
});
export type RegistryEntry = z.output<typeof entry>;

const registry = z.object({ RegistryEntries: part({ Attributes: list(entry) }) });

/** What the BIOS says of each attribute. Empty if the BMC does not serve that. */
export async function readRegistry(
  bmc: Connection,
  name: string | undefined,
): Promise<Map<string, RegistryEntry>> {
  if (name === undefined) return new Map();
  const files = await bmc.members((await bmc.root()).Registries);
  // Dell and Supermicro list it under another version than the BIOS names.
  const stem = (id: string): string => id.replace(/\..*/, '');
  const path =
    files.find((each) => lastSegment(each) === name) ??
    files.find((each) => stem(lastSegment(each)) === stem(name));
  const places = (await bmc.find(path, registryFile))?.body.Location.filter(({ Uri }) => Uri) ?? [];
  const place = places.find(({ Language }) => /^en/i.test(Language ?? '')) ?? places[0];
  const entries = (await bmc.find(place?.Uri, registry))?.body.RegistryEntries?.Attributes ?? [];
  return new Map(entries.map((each) => [each.AttributeName, each]));
}

/** Supermicro numbers its choices, and its attributes hold their display names. */
export function choicesOf({ Value }: RegistryEntry, current: unknown): string[] {
  const names = Value.flatMap(({ ValueName, ValueDisplayName }) => ValueName ?? ValueDisplayName ?? []);
  const shown = Value.flatMap(({ ValueDisplayName }) => ValueDisplayName ?? []);
  return !names.includes(String(current)) && shown.includes(String(current)) ? shown : names;
}

export const isWriteOnly = (known: RegistryEntry | undefined): boolean =>
  known?.Type === 'Password' || known?.WriteOnly === true;
