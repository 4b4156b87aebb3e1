import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';

/** The folder of each capture, by name. */
export const MOCKUPS: Record<string, string> = Object.fromEntries(
  ['mockups', 'more-mockups']
    .map((folder) => resolve(import.meta.dirname, '../../../../shared/redfish', folder))
    .flatMap((folder) => readdirSync(folder).map((name) => [name, resolve(folder, name)])),
);
