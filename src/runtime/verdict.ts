import { z } from 'zod';
import { Problem } from '../base/problem.js';
import { quote } from '../base/text.js';
import type { Address, Refusal, RefusalCode } from '../core/index.js';
import { entityFormat, migrateStored } from '../store/migrations/entities.js';
import { readStored } from '../store/stored-value.js';
import { currentFormat } from './formats.js';
import { type Instance, instanceSchema } from './instance.js';

/** How long a request's verdict is stored, and so how long a repeat of the request is recognised. */
export const VERDICT_LIFETIME_MS = 7 * 86_400_000;

const common = {
  format: currentFormat,
  fingerprint: z.string().optional(),
  secretsSignature: z.string().optional(),
};

/** What became of one request. */
const verdictSchema = z.discriminatedUnion('ok', [
  z.object({
    ...common,
    ok: z.literal(true),
    instance: instanceSchema.optional(),
    reply: z.unknown().optional(),
    isDeferred: z.boolean().optional(),
    /** In the store, the reply and the instance's data are in here. See packed-verdict.ts. */
    box: z.string().optional(),
  }),
  z.object({
    ...common,
    ok: z.literal(false),
    status: z.number(),
    code: z.string(),
    detail: z.string(),
    fields: z.record(z.string(), z.unknown()).optional(),
  }),
]);
export type Verdict = z.output<typeof verdictSchema>;
const compiledSchema = z.compile(verdictSchema);
export type Acceptance = Extract<Verdict, { ok: true }>;

export function readVerdict(stored: unknown): Verdict {
  return readStored(compiledSchema, migrateStored(stored, 'copy'), "The request's verdict");
}

export function acceptanceVerdict(
  instance: Instance | undefined,
  reply: unknown,
  isDeferred?: boolean,
): Verdict {
  return { format: entityFormat(), ok: true, instance, reply, isDeferred };
}

export function refusalVerdict({ status, code, message, options }: Problem): Verdict {
  return { format: entityFormat(), ok: false, status, code, detail: message, fields: options.fields };
}

/** Throws a `Problem` if the verdict is a refusal. */
export function acceptanceOf(verdict: Verdict): Acceptance {
  if (verdict.ok) return verdict;
  throw new Problem(verdict.status, verdict.code, verdict.detail, { fields: verdict.fields });
}

const STATUS_BY_CODE: Partial<Record<RefusalCode, number>> = {
  invalid: 400,
  'action-failed': 422,
  'expression-failed': 422,
};

export function refusalProblem({ code, message, status, state, event, allowed }: Refusal): Problem {
  const asked =
    status !== undefined && Number.isInteger(status) && status >= 400 && status < 500 ? status : undefined;
  return new Problem(asked ?? STATUS_BY_CODE[code] ?? 409, code, message, {
    fields: { state, event, allowedEvents: allowed },
  });
}

export function noSuchInstance({ machine, id }: Address): Problem {
  return new Problem(404, 'not-found', `The machine ${quote(machine)} has no instance ${quote(id)}.`);
}

export function noSuchMachine(name: string, version?: number): Problem {
  const what = version === undefined ? 'machine' : `version ${version} of the machine`;
  return new Problem(404, 'unknown-machine', `There is no ${what} ${quote(name)}.`);
}
