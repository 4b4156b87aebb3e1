import { createRequire } from 'node:module';
import type { Logger } from '../base/log.js';
import type { HookFunction, Machine } from '../core/index.js';
import { planOf } from '../definitions/webhooks/webhook.js';

/** Loading it changes every event emitter, so that waits for the first call of such a hook. */
function loadDomains(): typeof import('node:domain') {
  return createRequire(import.meta.url)('node:domain');
}

/**
 * A copy of a user's machine in which a throw from a hook's callback fails that call, and not the process.
 * Only a domain catches those and nothing else. Using one slows every promise, so our own hooks go without.
 */
export function guardHooks(machine: Machine, log: Logger): Machine {
  const guard =
    (name: string, run: HookFunction): HookFunction =>
    (context) => {
      const domain = loadDomains().create();
      return new Promise((resolve, reject) => {
        domain.on('error', (error: unknown) => {
          const cause =
            error instanceof Error
              ? `${error.name} ${/^\s+(at .*)/m.exec(error.stack ?? '')?.[1] ?? ''}`
              : typeof error;
          // The message may hold a secret. The call's own failure has it, masked.
          log.error('A hook threw outside its promise', {
            machine: machine.name,
            id: context.id,
            hook: name,
            cause,
          });
          reject(error);
        });
        domain.run(async () => run(context)).then(resolve, reject);
      });
    };
  const hooks = [...machine.hooks].map(
    ([name, hook]) => [name, planOf(hook.run) ? hook : { ...hook, run: guard(name, hook.run) }] as const,
  );
  return Object.freeze({ ...machine, hooks: new Map(hooks) });
}
