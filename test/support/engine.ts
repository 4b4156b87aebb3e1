/** A running copy of the function app, on one of the engines. */
export interface RunningEngine {
  /** Stays the same across restarts. */
  url: string;
  /** Everything that its processes have printed so far. */
  logs(): string;
  /** Every byte that the engine and the store hold, for tests that look for secrets. */
  storedBytes(): Promise<Buffer>;
  /** `kill -9` of the compute. The stored data stays. */
  kill(): Promise<void>;
  /** Starts it again on the same data, stopping it first if need be. `env` is laid over the settings. */
  restart(env?: Record<string, string>): Promise<void>;
  /** Ends it and removes its data. */
  stop(): Promise<void>;
}

export interface EngineOptions {
  /** `STATEHOUSE_*` settings. */
  env?: Record<string, string>;
  /** A module of users' machines, as for `statehouse serve --machines`. */
  machines?: string;
  /** Another function app's entry point, in place of Statehouse's. */
  entry?: string;
}

export type StartEngine = (options: EngineOptions) => Promise<RunningEngine>;
