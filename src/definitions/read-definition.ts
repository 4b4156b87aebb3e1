import type { Fault } from '../base/faults.js';
import { statesIn } from '../core/build-tree.js';
import { DefinitionError, type Machine } from '../core/index.js';
import { suggestion } from '../core/suggest.js';
import type { Outbound } from '../net/index.js';
import { templateFaults, urlValuesIn } from '../net/url-template.js';
import { type Endpoint, endpointFaults, unmaskEndpoint } from '../net/webhook-endpoint.js';
import { compileDefinition } from './compile.js';
import { checkFile, type HookFields, type MachineFile } from './fields.js';
import { FORMAT_NAMES, otherFormatOf } from './other-formats.js';
import { type Locate, placed } from './places.js';
import { unhandledAnswers, unpickedTargets } from './sent-events.js';
import { readSource } from './source.js';
import { todoFaults } from './todos.js';
import { planFaults } from './webhooks/request.js';
import { fillIn, type Variables } from './webhooks/variables.js';

/** A record in the store holds 900 KB, and sealing the endpoints can add a third to the size. */
const MAX_DEFINITION_BYTES = 600_000;
const MAX_FAULTS = 200;

export interface ReadOptions {
  /** Picks the machine's name, given the one in the text. */
  name(inText: string | undefined): string;
  readonly variables: Variables;
  /** The stored endpoints, by hook, from which masked values are restored. Without it they stay masked. */
  readonly earlier?: ReadonlyMap<string, Endpoint>;
  readonly outbound?: Outbound;
}

export interface Reading {
  /** With its variables filled in, and so with its secrets in the clear. */
  readonly file: MachineFile;
  /** Its webhooks are not connected, so they make no calls. */
  readonly machine: Machine;
  readonly locate: Locate;
}

/** Reads a machine in JSON or YAML. Throws a `DefinitionError` whose faults each have a line and column. */
export function readDefinition(text: string, options: ReadOptions): Reading {
  const { value, locate, ...source } = readSource(text);
  const unfinished = conversionFaults(text, value);
  if (unfinished.length > 0) throw refusal(options.name(undefined), unfinished, locate);

  const faults: Fault[] = [...source.faults];
  const checked = value === undefined ? undefined : checkFile(value, faults);
  const name = options.name(checked?.name);
  const file = checked && { ...checked, hooks: resolveHooks(checked, options, faults) };
  const machine = file && compile(name, file, faults);
  if (file && machine && faults.length === 0) return { file, machine, locate };
  throw refusal(name, faults, locate);
}

/** These are reported alone, since the file's other faults mostly follow from them. */
function conversionFaults(text: string, value: unknown): Fault[] {
  const format = otherFormatOf(text, value);
  if (!format) return todoFaults(value);
  const message = `This is ${FORMAT_NAMES[format]}. Make a machine file of it with: statehouse convert FILE`;
  return [{ path: [], message }];
}

function refusal(name: string, faults: readonly Fault[], locate: Locate): DefinitionError {
  const listed = placed(faults, locate).slice(0, MAX_FAULTS);
  if (faults.length > MAX_FAULTS)
    listed.push({
      path: [],
      message: `${faults.length - MAX_FAULTS} more faults are left out`,
      ...locate([]),
    });
  return new DefinitionError(name, listed);
}

function resolveHooks(file: MachineFile, options: ReadOptions, faults: Fault[]): Record<string, HookFields> {
  const { variables, earlier, outbound } = options;
  const hooks = Object.entries(file.hooks ?? {}).map(([name, hook]) => {
    const own: Fault[] = [];
    const filled = fillIn(hook, variables, own) as Endpoint;
    const unmasked = unmaskEndpoint(filled, earlier?.get(name), earlier ? own : []);
    const hasValues = urlValuesIn(filled.url ?? hook.url ?? '').length > 0;
    own.push(
      ...endpointFaults(unmasked, outbound),
      ...planFaults({ ...hook, hasValues, isSigned: hook.secret !== undefined }),
    );
    own.push(...templateFaults(unmasked));
    faults.push(...own.map(({ path, message }) => ({ path: ['hooks', name, ...path], message })));
    // A field whose variable is left open still has to show its values, and that it is there.
    const { url = hook.url, secret = hook.secret, headers } = earlier ? unmasked : filled;
    return [name, { ...hook, url, secret, headers }];
  });
  return Object.fromEntries(hooks);
}

/** Adds the table's faults, except those that only repeat a fault of the shape. */
function compile(name: string, file: MachineFile, faults: Fault[]): Machine | undefined {
  const bytes = Buffer.byteLength(JSON.stringify(file));
  if (bytes > MAX_DEFINITION_BYTES) {
    const message = `The definition is ${bytes} bytes, over the limit of ${MAX_DEFINITION_BYTES}`;
    faults.push({ path: [], message });
    return undefined;
  }
  const reported = new Set(faults.map(({ path }) => JSON.stringify(path)));
  // A row that has lost a faulty field may now seem to have no event, or nothing to do.
  const faultyRows = new Set(
    faults.flatMap(({ path: [part, index] }) => (part === 'transitions' ? index : [])),
  );
  const isNew = ({ path, message }: Fault): boolean =>
    !(path[0] === 'transitions' && faultyRows.has(path[1]) && /with no event|^is missing/.test(message)) &&
    !path.some((_, index) => reported.has(JSON.stringify(path.slice(0, index + 1))));
  faults.push(...unhandledAnswers(file));
  for (const [event, { internal, accepts }] of Object.entries(file.events ?? {})) {
    if (internal && accepts !== undefined)
      faults.push({
        path: ['events', event, 'accepts'],
        message: 'limits callers, and no caller may send an internal event',
      });
  }
  try {
    const machine = compileDefinition(name, 1, { document: file });
    for (const fault of unpickedTargets(machine)) faults.push(fault);
    return machine;
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    if (reported.has('["states"]')) return undefined;
    for (const [index, fault] of error.faults.filter(isNew).entries())
      faults.push(index < MAX_FAULTS ? withSuggestion(fault, file) : fault);
    return undefined;
  }
}

function withSuggestion(fault: Fault, file: MachineFile): Fault {
  const [, quoted, kind] = /^(".*") is not a (state|hook)$/.exec(fault.message) ?? [];
  if (!quoted) return fault;
  const hint = suggestion(
    JSON.parse(quoted),
    kind === 'state' ? statesIn(file).map(({ name }) => name) : Object.keys(file.hooks ?? {}),
  );
  return { ...fault, message: fault.message + hint };
}
