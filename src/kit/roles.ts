export const ROLES = ['reader', 'operator', 'worker'] as const;
export type Role = (typeof ROLES)[number];

export interface Principal {
  readonly name: string;
  readonly role: Role;
}

/** Without a rule, reading needs a reader and everything else an operator. An operator may do all. */
export interface AccessRule {
  /** Default: every method. `GET` includes `HEAD`. */
  readonly method?: string;
  /** Matched against the decoded path, with no trailing slash. */
  readonly path: RegExp;
  readonly needs: Role | 'anyone';
}
