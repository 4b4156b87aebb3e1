import { z } from 'zod';
import { type Machine, step } from '../../core/index.js';
import type { Offer } from '../../kit/dashboard/shapes.js';
import type { Instance } from '../../runtime/instance.js';

/** A step is pure, so trying each event tells which ones need more than a click. */
export function offersFor(machine: Machine, instance: Instance): Offer[] {
  const { allowed = [], rows } = machine.states.get(instance.state) ?? {};
  const commands = [...machine.commands.keys()].filter((name) => !machine.events.get(name)?.internal);
  return [...allowed, ...commands].map((event) => {
    const { data, secrets = [] } = machine.events.get(event) ?? {};
    const trial = step(machine, instance, { name: event, external: true }, Date.now());
    return {
      event,
      targets: [...(rows?.get(event)?.to ?? [])],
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
