// What the dashboard's own routes answer. The service and the browser share these types, so nothing is imported here.

export interface Session {
  name: string;
  role: string;
  /** The service has no credentials, so nobody logs in. */
  local: boolean;
}

export interface MachineSummary {
  name: string;
  version: number;
  description?: string;
  managedBy?: string;
  total: number;
  states: StateSummary[];
}

export interface StateSummary {
  name: string;
  count: number;
  /** Stable or terminal. */
  rests: boolean;
  /** It has a timer. */
  waits: boolean;
  /** The state that it is inside. */
  parent?: string;
}

/** An instance as the machine API shows it. */
export interface Shown {
  id: string;
  machine: string;
  machineVersion: number;
  state: string;
  active: string[];
  target: string | null;
  version: number;
  data?: unknown;
  deadline: string | null;
  hook: { name: string; attempt: number; notBefore: string } | null;
  hooks: { name: string; attempt: number; notBefore: string }[];
  timers: { name: string; at: string }[];
  deferred: { event: string }[];
  children: { machine: string; count: number; running: number }[];
  problem: { cause: string; nextTry: string | null } | null;
  parent: { machine: string; id: string } | null;
  labels: Record<string, string>;
  createdAt: string;
  enteredAt: string;
}

export const SORTS = ['changed', 'longest', 'newest', 'name'] as const;
export type Sort = (typeof SORTS)[number];

export interface Matches {
  items: Shown[];
  total: number;
  /** Where `items` starts. It is lower than asked if the list has become shorter. */
  offset: number;
  /** False if the machine has more instances than a search reads. */
  complete: boolean;
}

/** An event or command that outside callers may send to an instance now. */
export interface Offer {
  event: string;
  /** Empty for a command. */
  targets: string[];
  /** Why it would be refused if it were sent bare. */
  refusal?: string;
  /** The JSON Schema of its data. */
  schema?: unknown;
  secrets: string[];
}

export interface Detail {
  instance: Shown;
  offers: Offer[];
}

export interface Relative {
  machine: string;
  id: string;
  name?: string;
  state: string;
  enteredAt: number;
  /** How many children it has; `children` may hold fewer. */
  childCount: number;
  children: Relative[];
}
