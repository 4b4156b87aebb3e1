import { queryString } from './http.js';

export interface Address {
  readonly machine: string;
  readonly id: string;
}

export interface Route {
  readonly machine?: string;
  readonly id?: string;
  readonly query: URLSearchParams;
}

export const machinePath = (machine: string): string => `/machines/${encodeURIComponent(machine)}`;
export const instancePath = ({ machine, id }: Address): string =>
  `${machinePath(machine)}/instances/${encodeURIComponent(id)}`;

export const machineLink = (
  machine: string,
  query: Record<string, string | number | undefined> = {},
): string => `#${machinePath(machine)}${queryString(query)}`;
export const instanceLink = (address: Address): string => `#${instancePath(address)}`;

/** An address that cannot be read leads to the overview. */
export function currentRoute(): Route {
  const [, machine, id, query] =
    /^#\/machines\/([^/?]+)(?:\/instances\/([^/?]+))?\/?(?:\?(.*))?$/.exec(location.hash) ?? [];
  try {
    return {
      machine: machine && decodeURIComponent(machine),
      id: id && decodeURIComponent(id),
      query: new URLSearchParams(query),
    };
  } catch {
    return { query: new URLSearchParams() };
  }
}
