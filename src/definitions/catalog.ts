import { isDeepStrictEqual } from 'node:util';
import { Problem } from '../base/problem.js';
import { quote } from '../base/text.js';
import { describeMachine, type Machine } from '../core/index.js';
import type { Address } from '../core/snapshot.js';
import { machineNameFault } from '../core/value-faults.js';
import { type Endpoint, openEndpointIfPossible } from '../net/webhook-endpoint.js';
import type { Store } from '../store/store.js';
import { tightenedEvents } from './accepts.js';
import { compileDefinition } from './compile.js';
import { DeletionGuard } from './deletion-guard.js';
import {
  describeDefinition,
  endpointsIn,
  type MachineView,
  meaningOf,
  type StoredDefinition,
  sealDefinition,
} from './document.js';
import type { MachineFile } from './fields.js';
import type { Reading } from './read-definition.js';
import { StoredVersions } from './stored-versions.js';
import { refused } from './webhooks/variables.js';
import { type CallingServices, connectWebhooks } from './webhooks/webhook.js';

interface StoredMachine extends StoredDefinition {
  readonly machine: Machine;
  readonly at?: number;
  readonly by?: string;
}

export interface VersionInfo {
  readonly machine: Machine;
  readonly source: 'code' | 'stored';
  readonly at?: number;
  readonly by?: string;
}

export interface Defined {
  readonly machine: Machine;
  readonly outcome: 'created' | 'changed' | 'unchanged';
  /** The events that could change any field in the version before, and now may only add some. */
  readonly tightened: readonly string[];
}

/** Every machine there is: those in code, and those that users have stored. */
export class Catalog {
  readonly #versions: StoredVersions;
  readonly #guard: DeletionGuard;
  readonly #inCode = new Map<string, Machine[]>();
  readonly #fromFiles = new Set<string>();
  /** Why each of these names cannot be used. */
  readonly #reserved = new Map<string, string>();
  /** By `name/version`. Null for a version that marks a deletion. */
  readonly #compiled = new Map<string, StoredMachine | null>();

  constructor(
    store: Store,
    private readonly services: CallingServices,
  ) {
    this.#versions = new StoredVersions(store);
    this.#guard = new DeletionGuard(store);
  }

  add(machine: Machine): void {
    const { name, version } = machine;
    this.refuseIfReserved(name);
    const versions = this.#inCode.get(name) ?? [];
    if (versions.some((other) => other.version === version))
      throw new Error(`Version ${version} of the machine ${quote(name)} is defined twice`);
    const all = [...versions, connectWebhooks(machine, this.services)];
    this.#inCode.set(
      name,
      all.sort((a, b) => a.version - b.version),
    );
  }

  /** Keeps a name from being defined. The reason follows "The name …" in the refusal. */
  reserve(name: string, reason: string): void {
    this.#reserved.set(name, reason);
  }

  isUnlisted(name: string): boolean {
    return this.#inCode.get(name)?.at(-1)?.options.unlisted ?? false;
  }

  /**
   * A machine in code may follow stored versions of the same name.
   * Their instances still get their own version.
   */
  async find(name: string, version?: number): Promise<Machine | undefined> {
    const inCode = this.#inCode
      .get(name)
      ?.findLast((machine) => machine.version === (version ?? machine.version));
    if (inCode || machineNameFault(name)) return inCode;
    return (await this.stored(name, version ?? (await this.#versions.newest(name))))?.machine;
  }

  /** The newest version of each, by name. */
  async list(): Promise<Machine[]> {
    const machines = await Promise.all((await this.names()).map((name) => this.find(name)));
    return machines.filter((machine) => machine !== undefined);
  }

  /** Those of deleted machines too. */
  async names(): Promise<string[]> {
    return [...new Set([...this.#inCode.keys(), ...(await this.#versions.names())])].sort();
  }

  /** Keeps the instance's machine from being deleted until `admitted`. False if that version has been deleted. */
  async admit(instance: Address, version: number): Promise<boolean> {
    if (this.isFixed(instance.machine)) return true;
    await this.#guard.admit(instance);
    for (let later = await this.#versions.newest(instance.machine); later > version; later--)
      if (!(await this.stored(instance.machine, later))) return false;
    return true;
  }

  async admitted(instance: Address): Promise<void> {
    if (!this.isFixed(instance.machine)) await this.#guard.admitted(instance);
  }

  /** Oldest first. */
  async versions(name: string): Promise<VersionInfo[]> {
    const found = new Map<number, VersionInfo>();
    for (let version = await this.#versions.newest(name); version > 0; version--) {
      const stored = await this.stored(name, version);
      if (!stored) break;
      found.set(version, { ...stored, source: 'stored' });
    }
    for (const machine of this.#inCode.get(name) ?? [])
      found.set(machine.version, { machine, source: 'code' });
    return [...found.values()].sort((a, b) => a.machine.version - b.machine.version);
  }

  /** A stored machine with its hooks, secrets masked; of one in code, only the table. */
  describe(machine: Machine): MachineView {
    const stored = this.#compiled.get(`${machine.name}/${machine.version}`);
    return stored?.machine === machine ? describeDefinition(machine, stored) : describeMachine(machine);
  }

  /**
   * Stores JSON or YAML as a new version, unless the newest is the same. Throws a `DefinitionError`.
   * `checkChild` throws for a machine whose instances this one may not start.
   */
  async define(
    name: string,
    text: string,
    by: string,
    checkChild?: (machine: string) => void,
  ): Promise<Defined & Pick<Reading, 'file' | 'locate'>> {
    this.refuseIfFixed(name, 'replaced');
    // The YAML parser is slow to load, and few processes need it.
    const { readDefinition } = await import('./read-definition.js');
    const newest = machineNameFault(name)
      ? undefined
      : await this.stored(name, await this.#versions.newest(name));
    const { outbound } = this.services;
    const options = { name: () => name, variables: refused, earlier: this.endpointsOf(newest), outbound };
    const { file, locate } = readDefinition(text, options);
    for (const child of childMachinesOf(file.states)) checkChild?.(child);
    return { ...(await this.store(name, file, by)), file, locate };
  }

  /** As `define`, for a file that the service is started with. Callers cannot change it. */
  async defineFromFile(name: string, file: MachineFile): Promise<Defined> {
    if (this.isFixed(name)) throw new Error(`The machine ${quote(name)} is defined twice`);
    this.#fromFiles.add(name);
    return this.store(name, file, 'file');
  }

  /** Throws a `Problem` if it has instances. */
  async remove(name: string, by: string): Promise<void> {
    this.refuseIfFixed(name, 'deleted');
    const mark = { document: null, at: Date.now(), by };
    await this.#guard.whileUnused(name, async () => {
      while (!(await this.#versions.insert(name, (await this.#versions.newest(name)) + 1, mark)));
    });
  }

  private isFixed(name: string): boolean {
    return this.#inCode.has(name) || this.#fromFiles.has(name);
  }

  private refuseIfFixed(name: string, verb: string): void {
    if (!this.isFixed(name)) return;
    const where = this.#inCode.has(name) ? 'in code' : 'by a file that the service is started with';
    throw new Problem(
      409,
      'built-in',
      `The machine ${quote(name)} is defined ${where}, and cannot be ${verb}.`,
    );
  }

  private refuseIfReserved(name: string): void {
    const reason = this.#reserved.get(name);
    if (reason) throw new Problem(409, 'built-in', `The name ${quote(name)} ${reason}.`);
  }

  private async store(name: string, file: MachineFile, by: string): Promise<Defined> {
    this.refuseIfReserved(name);
    const endpoints = endpointsIn(file);
    const definition = sealDefinition(file, this.services.secrets);
    const meaning = meaningOf(compileDefinition(name, 1, definition), definition);
    for (;;) {
      const version = await this.#versions.newest(name);
      const newest = await this.stored(name, version);
      const isSame =
        newest &&
        isDeepStrictEqual(meaningOf(newest.machine, newest), meaning) &&
        isDeepStrictEqual(this.endpointsOf(newest), endpoints);
      if (isSame) return { machine: newest.machine, outcome: 'unchanged', tightened: [] };
      const record = { ...definition, at: Date.now(), by };
      if (await this.#versions.insert(name, version + 1, record))
        return {
          machine: this.compile(name, version + 1, record).machine,
          outcome: newest ? 'changed' : 'created',
          tightened: newest ? tightenedEvents(newest.document, file) : [],
        };
    }
  }

  private endpointsOf(stored: StoredDefinition | undefined): Map<string, Endpoint> {
    return new Map(
      stored?.endpoints?.flatMap(({ hook, sealed }) => {
        const endpoint = openEndpointIfPossible(this.services.secrets, sealed);
        return endpoint ? [[hook, endpoint] as const] : [];
      }),
    );
  }

  private async stored(name: string, version: number): Promise<StoredMachine | undefined> {
    const key = `${name}/${version}`;
    if (version > 0 && !this.#compiled.has(key)) {
      const { document, ...record } = (await this.#versions.get(name, version)) ?? {};
      if (document) this.compile(name, version, { ...record, document });
      else if (document === null) this.#compiled.set(key, null);
    }
    return this.#compiled.get(key) ?? undefined;
  }

  private compile(name: string, version: number, record: Omit<StoredMachine, 'machine'>): StoredMachine {
    const key = `${name}/${version}`;
    const stored = this.#compiled.get(key) ?? {
      ...record,
      machine: connectWebhooks(compileDefinition(name, version, record), this.services),
    };
    this.#compiled.set(key, stored);
    return stored;
  }
}

function childMachinesOf(states: MachineFile['states'] = {}): string[] {
  return Object.values(states).flatMap((state) =>
    [state?.children?.machine ?? [], childMachinesOf(state?.states)].flat(),
  );
}
