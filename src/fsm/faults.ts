/** Something wrong with a definition, and where in it. */
export interface Fault {
  readonly path: readonly (string | number)[];
  readonly message: string;
}

export function formatFault({ path, message }: Fault): string {
  return path.length === 0 ? message : `${path.join('.')}: ${message}`;
}

export class DefinitionError extends Error {
  override readonly name = 'DefinitionError';
  readonly faults: readonly Fault[];

  constructor(machine: string, faults: readonly Fault[]) {
    super(`The machine ${quote(machine)} is not valid: ${faults.map(formatFault).join('; ')}`);
    this.faults = faults;
  }
}

export function faultsOf(error: {
  issues: readonly { path: readonly PropertyKey[]; message: string }[];
}): Fault[] {
  return error.issues.map(({ path, message }) => ({
    path: path.map((key) => (typeof key === 'number' ? key : String(key))),
    message,
  }));
}

const LONGEST_QUOTE = 200;

/** Never throws, since a machine in JavaScript can put anything where a name belongs. */
export function quote(text: string): string {
  if (typeof text !== 'string') return `(${text === null ? 'null' : typeof text})`;
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
