import type { Json } from '../../api/values.js';

/** Fields whose values are fixed words, which people type in any letter case. */
export const KEYWORD_FIELD = /^(driver|provision_state|power_state|\w+_interface)$/;

/** One thing to import, as a source gave it. */
export interface Entry {
  readonly kind: 'chassis' | 'deploy_templates' | 'nodes';
  /** Where to find it in the source, such as `row 7`. */
  readonly place: string;
  /** A node holds its `ports`, `portgroups` and other records. */
  readonly fields: Json;
  /** Why it cannot be imported, if reading it showed that already. */
  readonly fault?: string;
  readonly notes?: readonly string[];
}

export interface Source {
  readonly entries: readonly Entry[];
  /** About the source as a whole. */
  readonly notes: readonly string[];
}
