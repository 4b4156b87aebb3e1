import { z } from 'zod';
import { type ApiContext, readBody, type Services } from '../../../../kit/index.js';
import { noRunbooks } from '../absent.js';
import { invalid } from '../answers.js';
import { requireKnown, requireVersion } from '../negotiation.js';
import { templateSteps } from '../records/deploy-templates.js';
import { deployStep, manualStep } from '../steps.js';
import { flag, isObject, type Json, object, text } from '../values.js';
import { SINCE, VERBS_SINCE } from '../versions.js';
import type { Node } from './lookup.js';

const DEPLOY_VERBS = ['active', 'deploy', 'rebuild'];

const configdriveParts = z
  .strictObject({ meta_data: object, network_data: object, vendor_data: object, user_data: z.unknown() })
  .partial();

const configdrive = z.union(
  [text.refine((value) => value.includes('://') || /^[\w+/=\s]*$/.test(value)), configdriveParts],
  'must be a URL, base64 text, or an object of meta_data, network_data, user_data and vendor_data',
);

const provisionBody = z.strictObject({
  target: text,
  configdrive: configdrive.nullish(),
  clean_steps: z.array(manualStep).nullish(),
  service_steps: z.array(manualStep).nullish(),
  deploy_steps: z.array(deployStep).nullish(),
  rescue_password: text.nullish(),
  disable_ramdisk: flag.nullish(),
  runbook: text.nullish(),
});

type Body = z.output<typeof provisionBody>;
type Option = Exclude<keyof Body, 'target' | 'runbook'>;

const VERBS_OF: Readonly<Record<Option, readonly string[]>> = {
  configdrive: DEPLOY_VERBS,
  deploy_steps: DEPLOY_VERBS,
  clean_steps: ['clean'],
  service_steps: ['service'],
  rescue_password: ['rescue'],
  disable_ramdisk: ['clean', 'service'],
};

const REQUIRED: readonly Option[] = ['clean_steps', 'service_steps', 'rescue_password'];

/** The data of the `provision` command. Whether the node's state allows the verb is the machine's to say. */
export async function readProvision(c: ApiContext, services: Services, node: Node): Promise<Json> {
  const body = readBody(c, provisionBody);
  const { target } = body;
  checkVersion(c, node, body);
  if (body.runbook) throw noRunbooks();
  const options: Json = {};
  for (const [option, verbs] of Object.entries(VERBS_OF) as [Option, string[]][]) {
    const given = !isEmpty(body[option]);
    if (given && !verbs.includes(target))
      throw invalid(`${option} goes only with the target ${verbs.join(' or ')}.`);
    if (!given && verbs.includes(target) && REQUIRED.includes(option))
      throw invalid(`The target ${target} needs ${option}.`);
    if (given) options[option] = body[option];
  }
  if (DEPLOY_VERBS.includes(target)) {
    const steps = await withTemplates(services, node, body.deploy_steps ?? []);
    if (steps.length > 0) options.deploy_steps = steps;
  }
  return { target, ...options };
}

function isEmpty(value: unknown): boolean {
  if (typeof value === 'string') return value.trim() === '';
  return value == null || (typeof value === 'object' && Object.keys(value).length === 0);
}

function checkVersion(c: ApiContext, { state }: Node, body: Body): void {
  const { target, configdrive: drive } = body;
  requireKnown(c, VERBS_SINCE, [target]);
  if (target === 'abort' && state === 'inspect wait')
    requireVersion(c, SINCE.inspectAbort, 'Aborting inspection');
  if (target === 'abort' && state === 'wait call-back')
    requireVersion(c, SINCE.deployAbort, 'Aborting a deployment');
  if (!isEmpty(body.deploy_steps)) requireVersion(c, SINCE.deploySteps, 'deploy_steps');
  if (body.disable_ramdisk != null) requireVersion(c, SINCE.disableRamdisk, 'disable_ramdisk');
  if (body.runbook) requireVersion(c, SINCE.runbooks, 'runbook');
  if (isEmpty(drive)) return;
  if (target === 'rebuild') requireVersion(c, SINCE.rebuildConfigdrive, 'A configdrive on rebuild', 400);
  if (isObject(drive)) requireVersion(c, SINCE.configdriveObject, 'An object as configdrive', 400);
  if (isObject(drive) && drive.vendor_data)
    requireVersion(c, SINCE.configdriveVendorData, 'vendor_data', 400);
}

type DeployStep = z.output<typeof deployStep>;

/** Adds the steps of the templates that `instance_info.traits` names. A step in the request wins. */
async function withTemplates(
  services: Services,
  { id, data }: Node,
  asked: DeployStep[],
): Promise<DeployStep[]> {
  const traits = z.array(z.string()).nullish().safeParse(data.instance_info.traits);
  if (!traits.success) throw invalid('instance_info.traits must be a list of traits.');
  const missing = traits.data?.filter((trait) => !data.traits.includes(trait)) ?? [];
  if (missing.length > 0)
    throw invalid(`instance_info.traits names ${missing.join(', ')}, which node ${id} lacks.`);
  const fromTemplates = (await templateSteps(services, traits.data ?? [])).filter(
    (step) => !asked.some((own) => own.interface === step.interface && own.step === step.step),
  );
  return [...fromTemplates, ...asked];
}
