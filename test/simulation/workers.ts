import type { AppOptions } from '../../functions/register.js';
import { CLIENT_BINDING } from '../../src/host/engine/client-transport.js';
import type { FunctionApp } from '../../src/host/function-app.js';
import { startApp } from './build.js';
import { NOBODY, type Owner, SECOND } from './clock.js';
import type { World } from './world.js';

export const LARGEST_SKEW_MS = 2 * SECOND;

interface Worker {
  readonly app: FunctionApp;
  dead: boolean;
  skewMs: number;
  /** Each tells the sender of one invocation that it will never return. */
  readonly atWork: Set<() => void>;
}

/** The processes that run the app. Any of them may get any piece of work, and may die with it. */
export class Workers {
  readonly #all: Worker[] = [];

  constructor(
    private readonly world: World,
    private readonly size: number,
    private readonly options: () => AppOptions,
  ) {}

  /** Runs `work` on some worker. Undefined: the worker died first. */
  run<Result>(
    work: (app: FunctionApp) => Promise<Result>,
    owner: Owner = NOBODY,
  ): Promise<Result | undefined> {
    const { world } = this;
    const { clock, random } = world;
    const slot = random.between(0, this.size - 1);
    if (this.#all[slot]?.dead !== false) this.#all[slot] = this.#start();
    const worker = this.#all[slot]!;
    if (world.strikes('a worker is killed'))
      clock.after(random.between(0, 40), () => this.#kill(worker), NOBODY);

    return new Promise((resolve, reject) => {
      const end = (settle: () => void): void => {
        if (worker.atWork.delete(lose)) clock.after(0, settle, NOBODY);
      };
      const lose = (): void => end(() => resolve(undefined));
      worker.atWork.add(lose);
      const begin = (): void =>
        void work(worker.app).then(
          (result) => end(() => resolve(result)),
          (error) => end(() => reject(error)),
        );
      clock.after(0, begin, { ...owner, worker });
    });
  }

  /** Sets the clocks right, and replaces the workers if some run a release that lacks a definition. */
  heal(needsRestart: boolean): void {
    for (const worker of this.#all.filter(Boolean)) {
      if (needsRestart) this.#kill(worker);
      worker.skewMs = 0;
    }
  }

  /** Lets a worker that is already running drift, as one started from now on may. */
  unsettle(): void {
    for (const worker of this.#all.filter(Boolean)) worker.skewMs = this.#skew();
  }

  #start(): Worker {
    const app = startApp(this.options(), CLIENT_BINDING);
    return { app, dead: false, skewMs: this.#skew(), atWork: new Set() };
  }

  #skew(): number {
    const { world } = this;
    return world.strikes("a worker's clock is off")
      ? world.random.between(-LARGEST_SKEW_MS, LARGEST_SKEW_MS)
      : 0;
  }

  #kill(worker: Worker): void {
    worker.dead = true;
    for (const lose of worker.atWork) lose();
  }
}
