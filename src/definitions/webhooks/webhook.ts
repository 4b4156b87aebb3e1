import type { Fault } from '../../base/faults.js';
import type { Secrets } from '../../base/secrets.js';
import { quote } from '../../base/text.js';
import {
  DefinitionError,
  failed,
  type HookContext,
  type HookDefinition,
  type HookFunction,
  type Machine,
} from '../../core/index.js';
import type { Outbound } from '../../net/index.js';
import { templateFaults, urlValuesIn } from '../../net/url-template.js';
import { type Endpoint, endpointFaults, openEndpoint } from '../../net/webhook-endpoint.js';
import { mergeAnswerData } from '../accepts.js';
import { callWebhook } from './call.js';
import { type CallPlan, isWrite, planFaults, type SignedPlan } from './request.js';
import { fromEnvironment } from './variables.js';

/** `Symbol.for` gives the same symbol in a second copy of this package. */
const WEBHOOK = Symbol.for('statehouse.webhook');

/** Text, or the name of an environment variable that the service reads when it starts. */
export type Setting = string | { readonly env: string };

export interface WebhookOptions<Data = unknown, Event extends string = string>
  extends Omit<HookDefinition<Data, Event>, 'run'>,
    CallPlan<Data, Event> {
  readonly url: Setting | ((hook: HookContext<Data>) => string);
  /** Signs each call. `statehouse secret` prints one. An API that knows nothing of us needs none. */
  readonly secret?: Setting;
  readonly headers?: Readonly<Record<string, Setting>>;
}

/** A stored machine's endpoint is sealed. */
type Plan = SignedPlan & (WebhookOptions | { readonly sealed: string });

export interface CallingServices {
  readonly outbound: Outbound;
  readonly secrets: Secrets;
  readonly env: NodeJS.ProcessEnv;
}

/** A hook that calls an HTTP endpoint, whose answer picks the next event. What it saves is merged into the data. */
export function webhook<Data = unknown, const Event extends string = never>(
  options: WebhookOptions<Data, Event>,
): HookDefinition<Data, Event> {
  const untyped = options as unknown as WebhookOptions;
  const { save, onAnswer = save && mergeAnswerData } = untyped;
  return plannedWebhook(
    { ...untyped, isSigned: untyped.secret !== undefined },
    { ...untyped, onAnswer },
  ) as HookDefinition<Data, Event>;
}

/**
 * It makes no call until `connectWebhooks` gives it the service's `Outbound`, so no call escapes the
 * address rule.
 */
export function plannedWebhook(
  plan: Plan,
  { retry, timeout = '30s', onFailure, abortable, onAnswer }: Omit<HookDefinition, 'run'>,
): HookDefinition {
  const run: HookFunction = () => failed('A webhook is called only by the service. In a test, fake it.');
  return { run: Object.assign(run, { [WEBHOOK]: plan }), retry, timeout, onFailure, abortable, onAnswer };
}

export function planOf(run: HookFunction | undefined): Plan | undefined {
  return (run as { [WEBHOOK]?: Plan } | undefined)?.[WEBHOOK];
}

/** A copy of the machine whose webhooks really call. Throws a `DefinitionError` if one could not. */
export function connectWebhooks(machine: Machine, services: CallingServices): Machine {
  const hooks = new Map(machine.hooks);
  const faults: Fault[] = [];
  for (const [name, hook] of machine.hooks) {
    const plan = planOf(hook.run);
    if (!plan) continue;
    const own: Fault[] = [];
    const endpointFor = endpointSource(plan, services, own);
    faults.push(...own.map(({ path, message }) => ({ path: ['hooks', name, ...path], message })));
    const run: HookFunction = (context) => {
      const { present, secrets } = machine.options;
      const target = { ...plan, name, endpoint: endpointFor(context), present, secrets };
      return callWebhook(services.outbound, target, context);
    };
    const endpoint = (context: HookContext): string => originOf(endpointFor(context).url);
    hooks.set(name, {
      ...hook,
      endpoint,
      isWrite: isWrite(plan),
      run: Object.assign(run, { [WEBHOOK]: plan }),
    });
  }
  if (faults.length > 0) throw new DefinitionError(machine.name, faults);
  return Object.freeze({ ...machine, hooks });
}

function endpointSource(
  plan: Plan,
  { outbound, secrets, env }: CallingServices,
  faults: Fault[],
): (hook: HookContext) => Endpoint {
  if ('sealed' in plan) return () => openEndpoint(secrets, plan.sealed);
  const read = (path: string[], setting: Setting | undefined): string | undefined => {
    if (typeof setting !== 'object') return setting?.trim() ?? '';
    const { value, fault = '' } = fromEnvironment(env)(setting.env);
    if (value === undefined) faults.push({ path, message: fault });
    return value;
  };
  const { url, secret, headers = {} } = plan;
  const endpoint = {
    url: typeof url === 'function' ? undefined : read(['url'], url),
    secret: secret === undefined ? undefined : read(['secret'], secret),
    headers: Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name, read(['headers', name], value) ?? '']),
    ),
  } as Endpoint;
  const written = urlValuesIn(endpoint.url ?? '');
  faults.push(...endpointFaults(endpoint, outbound), ...templateFaults(endpoint));
  faults.push(...planFaults({ ...plan, headers: endpoint.headers, hasValues: written.length > 0 }));
  for (const name of written.filter((each) => !Object.hasOwn(plan.values ?? {}, each)))
    faults.push({ path: ['url'], message: `${quote(name)} is not among the "values"` });
  if (plan.values && written.length === 0)
    faults.push({ path: ['values'], message: 'needs a URL as text, with {{ name }} for each' });
  return (hook) => (typeof url === 'function' ? { ...endpoint, url: url(hook) } : endpoint);
}

function originOf(url: string): string {
  return URL.canParse(url) ? new URL(url).origin : 'an address that is not valid';
}
