export const ROLES = ['reader', 'sender', 'operator', 'worker'] as const;
export type Role = (typeof ROLES)[number];

/** A role, for some machines or for the whole service. */
export interface Grant {
  readonly role: Role;
  readonly machines?: readonly string[];
}

/** Who is asking. `role` and `machines` are those of the grants that let this request in. */
export interface Principal extends Grant {
  readonly name: string;
  /** A credential has one. A token may have several. */
  readonly grants: readonly Grant[];
}

/** Without a rule, reading needs a reader and everything else an operator, who is not limited to machines. */
export interface AccessRule {
  /** Default: every method. `GET` includes `HEAD`. */
  readonly method?: string;
  /** Matched against the decoded path, with no trailing slash. */
  readonly path: RegExp;
  /** The first matching rule that has it counts. */
  readonly needs?: Role | 'anyone';
  /**
   * Lets in those who are limited to this machine. A group named `machine` in `path` does the same. With `*` it lets
   * in all of them, and the route shows each only what `mayReach` allows.
   */
  readonly machine?: string;
}

/** From the most to the least. */
const LADDER: readonly Role[] = ['operator', 'sender', 'reader'];

/** An operator may do all, and a sender all that a reader may. */
export function includesRole(role: Role, needed: Role): boolean {
  return role === needed || role === 'operator' || (role === 'sender' && needed === 'reader');
}

export function mayReach({ machines }: Pick<Grant, 'machines'> = {}, machine: string): boolean {
  return machines?.includes(machine) ?? true;
}

/** The greatest of their roles. */
export function bestRole(grants: readonly Grant[]): Role {
  return LADDER.find((role) => grants.some((grant) => grant.role === role)) ?? 'worker';
}

/** As a credential spells it. */
export function grantText({ role, machines = [] }: Grant): string {
  return [role, ...machines].join('/');
}
