import { type Child, fieldIn, get, h, type Shown, textIn } from '../../../kit/dashboard/index.js';

const MOST_STATUSES = 5;

export interface JobReport {
  readonly job: Record<string, number>;
  readonly groups: { counterGroupName: string; counter: { name: string; totalCounterValue: number }[] }[];
  /** What the running tasks have reported. */
  readonly attempts: { id: string; progress: number; status: string | undefined }[];
}

/** For a job or its application. Undefined for an application that is no job. */
export async function jobReport({ id, machine, data }: Shown): Promise<JobReport | undefined> {
  if (machine === 'yarn-rm-app' && textIn(fieldIn(data, 'spec'), 'kind') !== 'job') return undefined;
  const number = id.replace(/^[a-z]+_/, '');
  const path = `/ws/v1/mapreduce/jobs/job_${number}`;
  const running = { state: 'RUNNING', label: `app=application_${number}` };
  const [{ job }, { jobCounters }, { items }] = await Promise.all([
    get<{ job: JobReport['job'] }>(path),
    get<{ jobCounters: { counterGroup: JobReport['groups'] } }>(`${path}/counters`),
    get<{ items: Shown[] }>('/api/machines/yarn-mr-task-attempt/instances', running).catch(() => ({
      items: [],
    })),
  ]);
  const attempts = items.map((attempt) => ({
    id: attempt.id.replace(`attempt_${number}_`, ''),
    progress: Number(fieldIn(attempt.data, 'progress')),
    status: textIn(attempt.data, 'status'),
  }));
  return { job, groups: jobCounters.counterGroup, attempts };
}

export function jobFacts(report: JobReport): [string, Child][] {
  const statuses = report.attempts.filter(({ status }) => status).slice(0, MOST_STATUSES);
  const counters = report.groups.flatMap(({ counterGroupName, counter }) =>
    counter.map(({ name, totalCounterValue }) =>
      h(
        'div',
        {},
        h('small', {}, `${counterGroupName.split('.').at(-1)} `),
        `${name} `,
        h('b', {}, totalCounterValue.toLocaleString('en')),
      ),
    ),
  );
  return [
    ['Maps', phase(report, 'map')],
    ['Reduces', phase(report, 'reduce')],
    [
      'Tasks report',
      statuses.length > 0 && statuses.map(({ id, status }) => h('div', {}, h('small', {}, `${id} `), status)),
    ],
    ['Counters', counters.length > 0 && counters],
  ];
}

/** A running task counts for the input that it has read. It is not done when it has read it all. */
function phase({ job, attempts }: JobReport, type: 'map' | 'reduce'): Child {
  const [max = 0, done = 0] = [job[`${type}sTotal`], job[`${type}sCompleted`]];
  const parts = attempts
    .filter(({ id }) => id.startsWith(`${type[0]}_`))
    .reduce((sum, { progress }) => sum + Math.min(progress, 0.8), 0);
  const bar = h('progress', {
    value: Math.min(done + parts, max),
    max,
    'aria-label': `Progress of the ${type}s`,
  });
  return max > 0 && [bar, h('div', {}, `${done} of ${max} done`)];
}
