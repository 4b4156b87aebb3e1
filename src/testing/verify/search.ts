import { getHeapStatistics } from 'node:v8';
import { leavesOf } from '../../core/tree.js';
import { formatAddress } from '../../runtime/address.js';
import type { Fault } from './faults.js';
import { type Move, movesFrom } from './moves.js';
import { instancesIn, type Situation } from './situation.js';
import { startsOf } from './starts.js';
import { canRest, isAtRest, stuckVertices, type Vertex } from './stuck.js';
import type { Outcome, World } from './world.js';

export interface FindingStep {
  readonly action: string;
  /** The active leaves of the instance that it happened to, afterwards. Absent if there is no such instance. */
  readonly state?: string;
}

export interface Finding extends Fault {
  /** No shorter sequence shows it. */
  readonly steps: readonly FindingStep[];
}

export interface Limits {
  readonly situations: number;
  readonly seconds: number;
}

export interface SearchResult {
  readonly findings: readonly Finding[];
  /** The first of the different actions that carried data. */
  readonly samples: readonly string[];
  readonly situations: number;
  /** Every sequence of up to this many steps was tried. */
  readonly depth: number;
  /** The limit that ended the search. Absent if nothing was left to try. */
  readonly cutOff?: 'situations' | 'seconds' | 'memory' | 'findings';
}

interface Visit extends Vertex {
  readonly parent: Visit | undefined;
  readonly step: FindingStep | undefined;
  readonly depth: number;
  /** Dropped once its moves are made. */
  situation: Situation | undefined;
}

const MOST_FINDINGS = 100;
const MOST_SAMPLES = 200;
const MOST_HEAP_BYTES = 2 ** 30;

/** Breadth first, so that each fault is met by its shortest sequence. */
export class Search {
  readonly #graph: Visit[] = [];
  readonly #known = new Map<string, number>();
  readonly #samples = new Set<string>();
  readonly #findings = new Map<string, Finding>();

  constructor(private readonly world: World) {}

  /** Takes the moves in `after` for as long as they can happen, and searches on from there. */
  run(
    limits: Limits,
    after: readonly string[],
    onProgress?: (situations: number, depth: number) => void,
  ): SearchResult {
    const graph = this.#graph;
    const root: Visit = {
      next: [],
      restless: new Map(),
      isOpen: true,
      parent: undefined,
      step: undefined,
      depth: 0,
      situation: undefined,
    };
    graph.push(root);
    const deadline = Date.now() + limits.seconds * 1000;
    const heap = Math.min(
      getHeapStatistics().used_heap_size + MOST_HEAP_BYTES,
      getHeapStatistics().heap_size_limit * 0.7,
    );
    let cutOff: SearchResult['cutOff'];
    let depth = 0;
    for (const [index, visit] of graph.entries()) {
      depth = visit.depth;
      if (graph.length > limits.situations) cutOff = 'situations';
      else if (Date.now() > deadline) cutOff = 'seconds';
      else if (this.#findings.size >= MOST_FINDINGS) cutOff = 'findings';
      else if (index % 64 === 0 && getHeapStatistics().used_heap_size > heap) cutOff = 'memory';
      if (cutOff) break;
      this.#expand(visit, index === depth ? after[depth] : undefined);
      onProgress?.(graph.length - 1, depth);
    }
    this.#findStuck();
    const findings = [...this.#findings.values()].sort((a, b) => a.steps.length - b.steps.length);
    return { findings, samples: [...this.#samples], situations: graph.length - 1, depth, cutOff };
  }

  #expand(visit: Visit, wanted: string | undefined): void {
    const all = visit.situation ? [...movesFrom(this.world, visit.situation)] : startsOf(this.world);
    const chosen = all.find(({ text }) => text === wanted);
    visit.isOpen = chosen !== undefined;
    visit.situation = undefined;
    for (const move of chosen ? [chosen] : all) this.#make(visit, move, chosen !== undefined);
  }

  #make(visit: Visit, move: Move, isPrescribed: boolean): void {
    const { situation, fault, instance }: Outcome = move.make();
    const step = { action: move.text, state: instance && leavesOf(instance).join(', ') };
    if (this.#samples.size < MOST_SAMPLES && move.text.includes(' with {')) this.#samples.add(move.text);
    if (fault) {
      visit.isOpen = true;
      this.#record(fault, visit, step);
      return;
    }
    const key = this.world.keyOf(situation);
    const known = isPrescribed ? undefined : this.#known.get(key);
    visit.next.push(known ?? this.#graph.length);
    if (known !== undefined) return;
    // Only one of the moves from a prescribed situation is made, so it has to be met again to be searched.
    if (!isPrescribed) this.#known.set(key, this.#graph.length);
    const restless = this.#restlessIn(situation);
    this.#graph.push({
      next: [],
      restless,
      isOpen: true,
      parent: visit,
      step,
      depth: visit.depth + 1,
      situation,
    });
  }

  #restlessIn(situation: Situation): Map<string, string> {
    const restless = new Map<string, string>();
    for (const instance of instancesIn(situation)) {
      const { machine } = this.world.samplesOf(instance.machine);
      if (!canRest(machine))
        this.world.assumptions.add(
          `${machine.name} has no stable or terminal state, so it is not held to reaching one.`,
        );
      else if (!isAtRest(machine, instance))
        restless.set(formatAddress(instance), leavesOf(instance).join(', '));
    }
    return restless;
  }

  #findStuck(): void {
    for (const [name, index] of stuckVertices(this.#graph)) {
      const visit = this.#graph[index] as Visit;
      const [machine = ''] = name.split('/');
      const message = 'No stable or terminal state can be reached from here.';
      this.#record({ kind: 'stuck', machine, state: visit.restless.get(name) ?? '', message }, visit);
    }
  }

  #record(fault: Fault, visit: Visit, last?: FindingStep): void {
    const { kind, machine, state, message } = fault;
    // A missing row is one fault for each state. Numbers in a message are ids and times.
    const key = [
      kind,
      machine,
      kind === 'unhandled' || kind === 'stuck' ? state : '',
      message.replace(/\d+/g, ''),
    ].join();
    if (this.#findings.has(key)) return;
    const steps = last ? [last] : [];
    for (let at: Visit | undefined = visit; at?.step; at = at.parent) steps.push(at.step);
    this.#findings.set(key, { ...fault, steps: steps.reverse() });
  }
}
