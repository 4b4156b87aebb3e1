import { z } from 'zod';
import type { Services } from '../../../../kit/index.js';
import { DEPLOY_TEMPLATES } from '../machine-names.js';
import { deployStep } from '../steps.js';
import { dictionary, orNull, text, trait } from '../values.js';
import { OLDEST } from '../versions.js';
import type { RecordKind } from './kind.js';

const templateSchema = z.strictObject({
  name: trait,
  description: orNull(text.max(255)),
  steps: z
    .array(deployStep, 'must be a list of steps')
    .min(1, 'needs at least one step')
    .refine(
      (steps) => new Set(steps.map((step) => `${step.interface}.${step.step}`)).size === steps.length,
      'must not hold the same step of one interface twice',
    ),
  extra: dictionary,
});

type TemplateData = z.output<typeof templateSchema>;

export const deployTemplateKind: RecordKind<TemplateData> = {
  machine: DEPLOY_TEMPLATES,
  noun: 'deploy template',
  path: 'deploy_templates',
  schema: templateSchema,
  summary: ['uuid', 'name'],
  sortable: ['name'],
  sealed: ['steps'],
  namedSince: OLDEST,
  unique: ({ name }) => ({ name }),
};

/** The steps of the templates that are named after these traits. */
export async function templateSteps(
  services: Services,
  traits: readonly string[],
): Promise<TemplateData['steps']> {
  const templates = services.instances<string, TemplateData>(DEPLOY_TEMPLATES);
  const found = await Promise.all([...new Set(traits)].map((name) => templates.findUnique('name', name)));
  return found.flatMap((template) => template?.data.steps ?? []);
}
