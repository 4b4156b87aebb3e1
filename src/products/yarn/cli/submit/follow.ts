import { z } from 'zod';
import type { CallOptions, Connection } from '../../../../client/index.js';
import { ApiError } from '../../../../client/index.js';
import { jobId, MACHINES, masterContainerId } from '../../ids.js';
import { PROBLEMS } from '../../worker/link.js';

/** About ten minutes: enough to sit out a restart of the service. */
const PATIENT = 120;

const instanceSchema = z.object({
  state: z.string(),
  data: z.object({
    spec: z.object({ kind: z.string() }),
    attempts: z.number(),
    maxAttempts: z.number(),
    finalStatus: z.string(),
    diagnostics: z.string(),
    finishedAt: z.number(),
  }),
});
export type AppStatus = z.output<typeof instanceSchema>;

const jobSchema = z.looseObject({
  mapsTotal: z.number(),
  mapsCompleted: z.number(),
  mapsFailed: z.number(),
  reducesTotal: z.number(),
  reducesCompleted: z.number(),
  reducesFailed: z.number(),
  failedMapAttempts: z.number(),
  failedReduceAttempts: z.number(),
  output: z.string(),
});
export type JobStatus = z.output<typeof jobSchema>;

const counter = z.object({ name: z.string(), totalCounterValue: z.number() });
const countersSchema = z.object({
  jobCounters: z.object({
    counterGroup: z.array(z.object({ counterGroupName: z.string(), counter: z.array(counter) })),
  }),
});
const logsSchema = z.object({ data: z.object({ stdout: z.string(), stderr: z.string() }) });

/** Reads how one application is doing. */
export class Follower {
  /** A service that was never reached is reported at once. */
  #retries = 0;

  constructor(
    private readonly connection: Connection,
    readonly id: string,
  ) {}

  /** Waits up to a second for its end. */
  app(): Promise<AppStatus> {
    const query = { wait: 'FINISHED,FAILED,KILLED', timeout: 1 };
    return this.#get(`/api/machines/${MACHINES.app}/instances/${this.id}`, instanceSchema, query);
  }

  async job(): Promise<JobStatus> {
    return (await this.#get(`/ws/v1/mapreduce/jobs/${jobId(this.id)}`, z.object({ job: jobSchema }))).job;
  }

  async counters(): Promise<{ group: string; name: string; value: number }[]> {
    const { jobCounters } = await this.#get(
      `/ws/v1/mapreduce/jobs/${jobId(this.id)}/counters`,
      countersSchema,
    );
    return jobCounters.counterGroup.flatMap(({ counterGroupName: group, counter }) =>
      counter.map(({ name, totalCounterValue: value }) => ({ group, name, value })),
    );
  }

  async hasWorkers(): Promise<boolean> {
    const schema = z.object({ clusterMetrics: z.object({ activeNodes: z.number() }) });
    return (await this.#get('/ws/v1/cluster/metrics', schema)).clusterMetrics.activeNodes > 0;
  }

  /** The ends of an attempt's logs. Empty if it never reached a worker. */
  async logs(attempt: number): Promise<{ stdout: string; stderr: string }> {
    const path = `/api/machines/${MACHINES.nmContainer}/instances/${masterContainerId(this.id, attempt)}`;
    try {
      return (await this.#get(path, logsSchema)).data;
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return { stdout: '', stderr: '' };
      throw error;
    }
  }

  async #get<Body>(path: string, schema: z.ZodType<Body>, query?: CallOptions['query']): Promise<Body> {
    const body = await this.connection.request('GET', path, {
      query,
      headers: PROBLEMS,
      retries: this.#retries,
    });
    this.#retries = PATIENT;
    return schema.parse(body);
  }
}
