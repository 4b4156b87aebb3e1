import { formatDuration } from './duration.js';

/** Rejects if `work` has not settled in time. The work itself goes on, unless `onExpiry` stops it. */
export async function withinTime<T>(
  ms: number,
  what: string,
  work: T | Promise<T>,
  onExpiry?: () => void,
): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      reject(new Error(`${what} took longer than ${formatDuration(ms)}`));
      onExpiry?.();
    }, ms);
  });
  try {
    return await Promise.race([work, expiry]);
  } finally {
    clearTimeout(timer);
  }
}
