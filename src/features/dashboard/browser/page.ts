import type { MachineSummary } from '../../../kit/dashboard/shapes.js';
import type { Poll } from './poll.js';

/** What the frame gives to the page that it holds. */
export interface Page {
  /** As last read. */
  machines(): readonly MachineSummary[];
  refreshMachines(): Promise<void>;
  /** Calls `listener` now, and whenever a count or a definition changes. */
  watchMachines(listener: () => void): void;
  /** Polls while the page is shown. Failures appear in the frame, unless `trouble` returns true for them. */
  poll<Value>(
    task: Pick<Poll<Value>, 'read' | 'use'> & { trouble?(error: unknown): boolean },
  ): () => Promise<void>;
  setTitle(title: string): void;
}

export function machineOf(page: Page, name: string): MachineSummary | undefined {
  return page.machines().find((machine) => machine.name === name);
}
