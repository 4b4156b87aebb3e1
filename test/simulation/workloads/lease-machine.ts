import type { HookContext, HookOutcome, Machine, Step } from '../../../src/core/index.js';
import type { Outbound } from '../../../src/net/types.js';
import { fsm } from '../build.js';

/** Version 2 differs in the name of this state. */
export const HELD = ['held', 'leased'];

interface Lease {
  name?: string;
  password: string;
  total?: number;
  /** The token of the latest `open`. */
  opening?: string;
}

type LeaseStep = Step<any, any>;

const noteToken = (step: LeaseStep): void => step.note(step.payload.token);

/** A user's machine: it opens a lock in two fenced steps, then holds it for as long as heartbeats come. */
export function leaseMachine(
  version: 1 | 2,
  outbound: Outbound,
  origin: string,
  holdMs: number,
  abortable: boolean,
): Machine {
  const held = HELD[version - 1]!;

  async function unlock(hook: HookContext<any>): Promise<HookOutcome> {
    const { opening: token, password } = hook.data as Lease;
    const url = `${origin}/${token}/${hook.memo ? 'second' : 'first'}`;
    const headers = { authorization: hook.openSecret(password) };
    const beforeSend = (): Promise<void> => hook.assertCurrent();
    let { status } = await outbound.request({ url, headers });
    if (status === 404) ({ status } = await outbound.request({ url, headers, method: 'PUT', beforeSend }));
    // A careless hook, whose error holds the secret.
    if (status !== 200) throw new Error(`The lock answered ${status} to ${headers.authorization}`);
    return hook.memo
      ? fsm.done('opened', { token })
      : fsm.working(300, { memo: 1, event: 'halfway', data: { token } });
  }

  return fsm.buildMachine({
    name: 'lease',
    version,
    initial: 'idle',
    secrets: ['password'],
    onCreate: (step: LeaseStep) => step.note(step.data.token),
    unique: (data) => ({ name: (data as Lease).name }),
    states: {
      idle: { stable: true },
      opening: { hook: 'unlock' },
      [held]: { timeout: { after: holdMs, event: 'expire' } },
    },
    events: {
      ...Object.fromEntries(['open', 'close', 'add', 'beat', 'rename'].map((name) => [name, {}])),
      ...Object.fromEntries(
        ['halfway', 'opened', 'expire', 'fail'].map((name) => [name, { internal: true }]),
      ),
      rekey: { secrets: ['password'] },
    },
    transitions: [
      {
        from: 'idle',
        event: 'open',
        to: 'opening',
        action(step: LeaseStep) {
          noteToken(step);
          step.update({ opening: step.payload.token });
        },
      },
      { from: 'opening', event: 'opened', to: held, action: noteToken },
      { from: 'opening', event: 'fail', to: 'idle' },
      { from: ['opening', held], event: 'close', to: 'idle', action: noteToken },
      { from: held, event: 'expire', to: 'idle' },
    ],
    commands: {
      halfway: noteToken,
      add(step: LeaseStep) {
        noteToken(step);
        step.update({ total: (step.data.total ?? 0) + 1 });
      },
      beat(step: LeaseStep) {
        noteToken(step);
        step.renewTimeout();
      },
      rename(step: LeaseStep) {
        noteToken(step);
        step.update({ name: step.payload.name });
      },
      rekey(step: LeaseStep) {
        noteToken(step);
        step.update({ password: step.payload.password });
      },
    },
    hooks: { unlock: { run: unlock, retry: { attempts: 3 }, abortable } },
  });
}
