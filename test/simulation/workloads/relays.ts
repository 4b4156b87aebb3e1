import type { Machine, Step } from '../../../src/core/index.js';
import { fsm } from '../build.js';
import { SECOND } from '../clock.js';
import { Ledger } from './ledger.js';
import { range, type Stage, type Workload } from './workload.js';

const INSTANCES = '/api/machines/relay/instances';
/** More than a sender keeps in mind before it starts to forget destinations. */
const WIDE = 52;
const REMEMBERED = 48;

/** `pass` sends each destination a letter, first making those that are new. A letter may ask for a receipt. */
function relayMachine(): Machine {
  const relay = (id: string) => ({ machine: 'relay', id });
  return fsm.buildMachine({
    name: 'relay',
    initial: 'up',
    states: { up: { stable: true } },
    transitions: [],
    commands: {
      pass(step: Step<any, any>) {
        const { token, to, receipt, size } = step.payload;
        const pad = 'x'.repeat(size);
        const { known = [] } = step.data;
        step.note(token);
        step.update({ known: [...new Set([...known, ...to])] });
        for (const id of to) {
          if (!known.includes(id)) step.spawn(relay(id), {}, { child: false });
          step.send(relay(id), 'letter', { token, sender: receipt && step.id, pad });
        }
      },
      letter(step: Step<any, any>) {
        const { token, sender } = step.payload;
        step.note(token);
        if (sender) step.send(relay(sender), 'receipt', { token });
      },
      receipt: (step: Step<any, any>) => step.note(step.payload.token),
    },
  });
}

/** Instances write to each other. Every letter has to arrive once, and in the order in which it was sent. */
export function relays(stage: Stage, { wide }: { wide: boolean }): Workload {
  const { world, client, store, entities } = stage;
  const { clock, random } = world;
  const ledger = new Ledger(stage);
  const senders = wide ? ['s0'] : ['s0', 's1'];
  const receivers = range(wide ? WIDE : 3).map((number) => `r${number}`);
  // Two large letters fill a chunk, so a short queue is enough to be spilled.
  const size = !wide && random.chance(0.3) ? 17_000 : 0;
  if (size > 0) world.favour('a store call fails before it takes effect', 0.25);
  const passes = new Map<string, { to: string[]; receipt: boolean }>();

  async function pass(sender: string, to: string[]): Promise<void> {
    const data = { to, receipt: !wide && random.chance(0.3), size };
    passes.set((await ledger.send(`${INSTANCES}/${sender}`, 'pass', data)).token, data);
  }

  const notesAt = (id: string, by: string): string[] =>
    store.allHistory().flatMap((row) => (row.id === id && row.by === by && row.note ? [row.note] : []));

  function expectLetters(from: string, to: string, sent: string[]): void {
    const got = notesAt(to, `relay/${from}`);
    world.expect(got.join() === sent.join(), 1, () => `${from} sent ${to} [${sent}], and [${got}] arrived`);
  }

  return {
    machines: () => [relayMachine()],
    async prepare() {
      for (const id of senders) await client.must('POST', INSTANCES, { id });
    },
    async drive() {
      const writers = senders.map(async (sender) => {
        if (wide) await pass(sender, receivers);
        for (const _ of range(random.between(3, size > 0 ? 12 : 6))) {
          await pass(
            sender,
            range(random.between(1, 2)).map(() => random.pick(receivers)),
          );
          await clock.sleep(random.spread(1, 2 * SECOND));
        }
      });
      await Promise.all(writers);
    },
    async verify() {
      await ledger.verify();
      for (const sender of senders) {
        for (const receiver of receivers) {
          const sent = notesAt(sender, 'tester').flatMap((token) =>
            passes.get(token)!.to.flatMap((id) => (id === receiver ? [token] : [])),
          );
          expectLetters(sender, receiver, sent);
          expectLetters(
            receiver,
            sender,
            sent.filter((token) => passes.get(token)!.receipt),
          );
        }
      }
      if (!wide) return;
      await client.must('POST', `${INSTANCES}/s0/events`, { event: 'receipt', data: { token: 'last' } });
      await clock.sleep(SECOND);
      const { length } = entities.all.get('relay~s0')!.state!.lastSent;
      world.expect(length < REMEMBERED, 6, () => `A sender still keeps ${length} destinations in its state`);
    },
  };
}
