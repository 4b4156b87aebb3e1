/** Something wrong with a definition or an input, and where in it. */
export interface Fault {
  readonly path: readonly (string | number)[];
  readonly message: string;
  /** How far into the text at that path it is. */
  readonly offset?: number;
}

export function formatFault({ path, message }: Fault): string {
  return path.length === 0 ? message : `${path.join('.')}: ${message}`;
}

export function faultsOf(error: {
  issues: readonly { path: readonly PropertyKey[]; message: string }[];
}): Fault[] {
  return error.issues.map(({ path, message }) => ({
    path: path.map((key) => (typeof key === 'number' ? key : String(key))),
    message,
  }));
}
