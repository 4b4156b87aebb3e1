// What the dashboard's own routes answer. The service and the browser share these types, so nothing is imported here.

export interface Session {
  name: string;
  /** Its roles, each with the machines that it is limited to. */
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
  /** How many instances have a problem. */
  problems: number;
  states: StateSummary[];
  /** What outside callers may send, in some state. */
  events: string[];
  paused?: { since: string; by: string; reason?: string };
  /** What the user may do with it. */
  may: { send: boolean; operate: boolean; delete: boolean };
}

export type Tone = 'good' | 'busy' | 'wait' | 'bad' | 'over';

export interface StateSummary {
  name: string;
  count: number;
  problems: number;
  /** In place of the one that its name suggests. */
  tone?: Tone;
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
  etag: string;
  data?: unknown;
  deadline: string | null;
  hook: { name: string; attempt: number; notBefore: string } | null;
  hooks: { name: string; attempt: number; notBefore: string; paused?: boolean }[];
  timers: { name: string; at: string }[];
  deferred: { event: string }[];
  children: { machine: string; count: number; running: number }[];
  problem: {
    kind: string;
    cause: string;
    since: string;
    nextTry: string | null;
    attemptsLeft?: number | null;
    others: number;
  } | null;
  parent: { machine: string; id: string } | null;
  labels: Record<string, string>;
  createdAt: string;
  enteredAt: string;
}

/** A row of history. */
export interface Change {
  version: number;
  at: string;
  event: string;
  from: string | null;
  to: string | null;
  by: string;
  error?: string;
  note?: string;
  superseded?: string;
  entered?: string[];
  active?: string[];
  details?: {
    data?: unknown;
    answer?: unknown;
    changes?: { field: string; from?: unknown; to?: unknown }[];
    isCut?: boolean;
  };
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
  /** Whatever has a say in its colour. */
  labels: Record<string, string>;
  state: string;
  enteredAt: number;
  /** How many children it has; `children` may hold fewer. */
  childCount: number;
  children: Relative[];
}
