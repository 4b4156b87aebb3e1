import { z } from 'zod';
import { decrypt, encrypt } from '../base/cipher.js';
import { fromNames } from '../core/index.js';
import type { StoredVerdict } from '../store/store.js';
import { digest } from './address.js';
import type { Instance } from './instance.js';
import type { Acceptance, Verdict } from './verdict.js';

// A verdict is stored for a week, so it must neither copy a large instance nor outlive a deleted one's data.
// It keeps the small fields, and a digest by which the large ones are recognised in the instance. Those and the
// reply are encrypted with the instance's own key, which goes when the instance does.

const KEPT_CHARACTERS = 4000;
/** Of an instance that does not fit whole, a longer field is left out. */
const LONGEST_KEPT_FIELD = 500;

const boxSchema = z.object({
  reply: z.unknown().optional(),
  kept: z.record(z.string(), z.unknown()),
  others: z.string().optional(),
});
type Box = z.output<typeof boxSchema>;

/** A field of the data is named with a leading dot. */
type Part = [name: string, value: unknown];

/** The fields beside the data that can hold some of it. */
const HOLDERS = ['hook', 'problems', 'otherHooks', 'deferred'] as const;

function partsOf(instance: Instance): Part[] {
  const { data } = instance;
  const hasFields = typeof data === 'object' && data !== null && !Array.isArray(data);
  const fields = hasFields
    ? Object.entries(data).map(([name, value]): Part => [`.${name}`, value])
    : [['data', data] as Part];
  return [...HOLDERS.map((name): Part => [name, instance[name]]), ...fields].filter(
    ([, value]) => value !== undefined,
  );
}

function withParts(shell: Instance, parts: Record<string, unknown>): Instance {
  const fields = Object.entries(parts).flatMap(([name, value]) =>
    name[0] === '.' ? [[name.slice(1), value]] : [],
  );
  const { data = Object.fromEntries(fields) } = parts;
  return { ...shell, ...fromNames(HOLDERS, (name) => parts[name]), data } as Instance;
}

function shellOf(instance: Instance): Instance {
  return {
    ...instance,
    data: null,
    hook: null,
    problems: undefined,
    otherHooks: undefined,
    deferred: undefined,
    answerKey: undefined,
  };
}

function split(parts: readonly Part[]): Pick<Box, 'kept' | 'others'> {
  const texts = parts.map((part) => JSON.stringify(part));
  const fitsWhole = texts.reduce((sum, { length }) => sum + length, 0) <= KEPT_CHARACTERS;
  let room = KEPT_CHARACTERS;
  const others: string[] = [];
  const kept = parts.filter((_, index) => {
    const text = texts[index] as string;
    const fits = fitsWhole || text.length <= Math.min(room, LONGEST_KEPT_FIELD);
    if (fits) room -= text.length;
    else others.push(text);
    return fits;
  });
  return { kept: Object.fromEntries(kept), others: fitsWhole ? undefined : digest(others.join()) };
}

export function packVerdict({ answerKey, ...stored }: StoredVerdict & { answerKey?: string }): StoredVerdict {
  const verdict = stored.body as Verdict;
  if (!answerKey || !verdict.ok || (!verdict.instance && verdict.reply === undefined)) return stored;
  const { instance, reply, ...rest } = verdict;
  const box: Box = { reply, ...split(instance ? partsOf(instance) : []) };
  const encrypted = encrypt(Buffer.from(answerKey, 'base64url'), JSON.stringify(box));
  return { ...stored, body: { ...rest, instance: instance && shellOf(instance), box: encrypted } };
}

/**
 * `copies` are the instance as it is now and as it was before the request, where those are known. If its large
 * fields have changed, the answer is the first copy. If there is none, the answer has no data.
 */
export function unpackVerdict(stored: Verdict, copies: readonly Instance[]): Verdict {
  if (!stored.ok) return stored;
  const { box: encrypted, instance: shell, ...verdict } = stored;
  const own = copies.filter(({ incarnation }) => incarnation === (shell?.incarnation ?? incarnation));
  // 0.1.0 stored its verdicts whole.
  if (encrypted === undefined)
    return own.length > 0 ? stored : { ...verdict, instance: shell && shellOf(shell), reply: undefined };

  const box = openBox(encrypted, own);
  return {
    ...verdict,
    reply: box?.reply,
    instance: shell && ((box && restore(shell, box, own)) ?? own[0] ?? shell),
  };
}

/** Undefined unless these copies give the answer just as it was. */
export function unpackExactly(
  { box: encrypted, ...verdict }: Acceptance,
  copies: readonly Instance[],
): Verdict | undefined {
  const box = encrypted === undefined ? undefined : openBox(encrypted, copies);
  const instance = box && verdict.instance && restore(verdict.instance, box, copies);
  return box && (instance || !verdict.instance) ? { ...verdict, reply: box.reply, instance } : undefined;
}

function openBox(encrypted: string, copies: readonly Instance[]): Box | undefined {
  const text = copies
    .flatMap(({ answerKey }) => (answerKey && decrypt(Buffer.from(answerKey, 'base64url'), encrypted)) || [])
    .at(0);
  return text === undefined ? undefined : boxSchema.parse(JSON.parse(text));
}

function restore(shell: Instance, { kept, others }: Box, copies: readonly Instance[]): Instance | undefined {
  if (others === undefined) return withParts(shell, kept);
  for (const copy of copies) {
    const parts = partsOf(copy);
    const texts = parts.flatMap((part) => (Object.hasOwn(kept, part[0]) ? [] : JSON.stringify(part)));
    if (digest(texts.join()) === others) return withParts(shell, { ...Object.fromEntries(parts), ...kept });
  }
  return undefined;
}
