import {
  type Action,
  type Child,
  deletion,
  fieldIn,
  h,
  instanceLink,
  nameOf,
  registerProfile,
  type Shown,
  statePill,
  type Tone,
  textIn,
  writeAsShown,
} from '../../../kit/dashboard/index.js';
import { type JobReport, jobFacts, jobReport } from './job.js';

const APPLICATION = 'yarn-rm-app';
const JOB = 'yarn-mr-job';
const WORKER = 'yarn-rm-node';
/** Exit codes of containers that were killed. */
const STOPPED = ['-100', '-102', '-105', '-106', '137', '143'];
const ENDED = ['FINISHED', 'FAILED', 'KILLED'];

/** Each machine's title, and what one instance is called. */
const NAMES = new Map<string, readonly [title: string, singular: string]>([
  [APPLICATION, ['Applications', 'application']],
  ['yarn-rm-app-attempt', ['Application attempts', 'attempt']],
  ['yarn-rm-container', ['Containers', 'container']],
  [WORKER, ['Workers', 'worker']],
  ['yarn-nm-application', ['Applications on workers', 'application']],
  ['yarn-nm-container', ['Containers on workers', 'process']],
  ['yarn-nm-localized-resource', ['Resources on workers', 'resource']],
  [JOB, ['Jobs', 'job']],
  ['yarn-mr-task', ['Tasks', 'task']],
  ['yarn-mr-task-attempt', ['Task attempts', 'attempt']],
]);

for (const [machine, [title, singular]] of NAMES) {
  registerProfile(machine, {
    title,
    singular,
    section: 'YARN',
    minor: machine !== APPLICATION && machine !== WORKER,
    showsData: false,
    isKin: (other) => NAMES.has(other),
    // A tree names each one's kind, and all its ids hold the same cluster and application numbers.
    shorten: (id) => id.replace(/^[a-z]+_\d{10,}_(\d+_)?/, ''),
    summary: (instance) => (nameOf(instance) === instance.id ? progress(instance) : instance.id),
    error: ({ data }) => textIn(data, 'diagnostics'),
    tone,
    related: machine === APPLICATION || machine === JOB ? jobReport : undefined,
    facts,
    texts: ({ data }) => ['stdout', 'stderr'].map((name) => [`The end of ${name}`, textIn(data, name)]),
    actions: () => [],
    ...(machine === APPLICATION && {
      columns: [{ title: 'Result', cell: result }],
      deadlineTerm: ({ state }) => (ENDED.includes(state) ? 'Removed in' : undefined),
      actions: applicationActions,
    }),
  });
}

/** As in Hadoop, a state says that something has ended, and not how. */
function tone({
  state,
  labels: { finalStatus, exitStatus = '0' },
}: Pick<Shown, 'state' | 'labels'>): Tone | undefined {
  if (!['FINISHED', 'DONE', 'COMPLETED'].includes(state)) return undefined;
  if (finalStatus === 'KILLED' || STOPPED.includes(exitStatus)) return 'over';
  return finalStatus === 'FAILED' || exitStatus !== '0' ? 'bad' : undefined;
}

function facts(instance: Shown, job: unknown): [string, Child][] {
  const { app } = instance.labels;
  const node = textIn(instance.data, 'node');
  const exitCode = fieldIn(instance.data, 'exitStatus');
  return [
    ['Result', result(instance)],
    ...(job ? jobFacts(job as JobReport) : [['Progress', progress(instance)] satisfies [string, Child]]),
    ['Status', textIn(instance.data, 'status')],
    ['Exit code', typeof exitCode === 'number' && String(exitCode)],
    ['Worker', node && h('a', { href: instanceLink({ machine: WORKER, id: node }) }, node)],
    ['Application', app && h('a', { href: instanceLink({ machine: APPLICATION, id: app }) }, app)],
  ];
}

/** As in Hadoop, the application of a failed job is FINISHED, and only this says that it failed. */
function result({ data }: Shown): Child {
  const status = textIn(data, 'finalStatus');
  return status && status !== 'UNDEFINED' && statePill(undefined, status);
}

function progress({ data }: Shown): Child {
  const value = fieldIn(data, 'progress');
  return (
    typeof value === 'number' && value > 0 && value < 1 && h('progress', { value, 'aria-label': 'Progress' })
  );
}

function applicationActions(app: Shown): Action[] {
  const path = `/ws/v1/cluster/apps/${app.id}`;
  if (ENDED.includes(app.state)) return [deletion(app, path)];
  const form = {
    title: `Kill ${nameOf(app)}?`,
    warning: 'Its processes are stopped, and it cannot be resumed.',
    verb: 'Kill',
    // Hadoop's 202 means that the kill is accepted, not that it is queued.
    submit: () =>
      writeAsShown(app, 'PUT', `${path}/state`, { body: { state: 'KILLED' } }).then(() => undefined),
  };
  return [{ label: 'Kill', form }];
}
