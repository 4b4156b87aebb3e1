import { type Fault, formatFault } from '../base/faults.js';
import { quote } from '../base/text.js';

export class DefinitionError extends Error {
  override readonly name = 'DefinitionError';
  readonly faults: readonly Fault[];

  constructor(machine: string, faults: readonly Fault[]) {
    super(`The machine ${quote(machine)} is not valid: ${faults.map(formatFault).join('; ')}`);
    this.faults = faults;
  }
}
