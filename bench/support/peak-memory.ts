/**
 * The most that a process has held, from the text of its /proc/PID/status. `maxRSS` would not do, since it starts at
 * what the parent held when it forked. A process that has ended shows none.
 */
export function peakMbIn(status: string): number {
  return (Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0) * 1024) / 1e6;
}
