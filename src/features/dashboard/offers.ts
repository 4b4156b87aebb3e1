import { z } from 'zod';
import { type Machine, step } from '../../core/index.js';
import { withAlternatives } from '../../core/machine.js';
import { allowedEvents, leavesOf, lineOf } from '../../core/tree.js';
import type { Offer } from '../../kit/dashboard/shapes.js';
import type { Instance } from '../../runtime/instance.js';

/** A step is pure, so trying each event tells which ones need more than a click. */
export function offersFor(machine: Machine, instance: Instance): Offer[] {
  const line = leavesOf(instance)
    .flatMap((name) => machine.states.get(name) ?? [])
    .flatMap(lineOf);
  const commands = [...machine.commands.keys()].filter((name) => !machine.events.get(name)?.internal);
  return [...allowedEvents(machine, instance), ...commands].map((event) => {
    const { data, secrets = [] } = machine.events.get(event) ?? {};
    const trial = step(machine, instance, { name: event, external: true }, Date.now());
    const rows = withAlternatives(line.find(({ rows: own }) => own.has(event))?.rows.get(event));
    const choice = rows.find(({ to, isFork }) => to.length > 1 && !isFork);
    // Guards pick among rows, so the sender is offered only where the event would lead now.
    const destination =
      trial.ok && (rows.length !== 1 || machine.isNested) ? trial.snapshot.state : rows[0]?.to[0];
    return {
      event,
      targets: machine.commands.has(event) ? [] : [...(choice?.to ?? [destination ?? instance.state])],
      refusal: trial.ok ? undefined : trial.message,
      schema: data && jsonSchemaOf(data),
      secrets: [...secrets],
    };
  });
}

const jsonSchemas = new WeakMap<z.ZodType, unknown>();

function jsonSchemaOf(schema: z.ZodType): unknown {
  if (!jsonSchemas.has(schema)) {
    try {
      jsonSchemas.set(schema, z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }));
    } catch {
      // Without a schema the page asks for plain JSON.
      jsonSchemas.set(schema, undefined);
    }
  }
  return jsonSchemas.get(schema);
}
