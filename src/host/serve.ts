import { setFlagsFromString } from 'node:v8';
import { messageOf } from '../base/errors.js';
import { loggerFromEnv, logToStdout } from '../base/log.js';
import { type HostOptions, startHost } from './index.js';

/** Runs the host as this process's one job, until it is told to stop. */
export async function serve(options: HostOptions): Promise<never> {
  // On a large machine V8 lets garbage grow to four times the live heap, which costs 100 MB and saves no time.
  setFlagsFromString('--heap-growing-percent=60');
  logToStdout();
  const log = loggerFromEnv();
  // A closed pipe or a full disk under the log must not end the service.
  process.stdout.on('error', () => {});
  // Nor must a promise that a user's hook forgot to await.
  process.on('unhandledRejection', (error) =>
    log.error('A promise failed, and nothing handled it.', { error: messageOf(error) }),
  );

  const stopRequested = whenStopRequested();
  const host = await Promise.race([startHost(options), stopRequested]);
  if (host) {
    console.log(`Statehouse is listening on ${host.url}`);
    const damage = await Promise.race([stopRequested, host.damage ?? stopRequested]);
    await host.stop();
    if (damage) throw new Error(damage);
  }
  // Activities that still hang would keep the process alive. They run again at the next start.
  await new Promise((resolve) => process.stdout.write('', resolve));
  process.exit(0);
}

function whenStopRequested(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => resolve();
    process.on('SIGTERM', stop).on('SIGINT', stop);
    // If the parent started this process with an IPC channel, stop when the parent ends.
    if (process.channel) {
      process.on('disconnect', stop);
      process.channel.unref();
    }
    // npm passes a signal only to its shell, and some shells end without passing it on.
    if (['start', 'npx'].includes(process.env.npm_lifecycle_event ?? '')) {
      const parent = process.ppid;
      setInterval(() => process.ppid !== parent && stop(), 200).unref();
    }
  });
}
