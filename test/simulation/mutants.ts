import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { WorkloadName } from './workloads/index.js';
import type { Promised } from './world.js';

// Shows that the simulation can fail: each mutant is a copy of the build with one safeguard taken out.

interface Mutant {
  readonly without: string;
  /** Below `dist/src/`. */
  readonly file: string;
  /** Has to occur exactly once. */
  readonly find: string;
  readonly replace: string;
  readonly workload: WorkloadName;
  /** The first failure has to be of one of these, so that a patch which merely breaks the app does not count. */
  readonly breaks: readonly Promised[];
}

const MUTANTS: readonly Mutant[] = [
  {
    without: 'deduplication of requests',
    file: 'runtime/entity/requests.js',
    find: 'yield* isRepeat(turn, request)',
    replace: 'false',
    workload: 'relays',
    breaks: [1],
  },
  {
    without: 'the fence before an outside write',
    file: 'runtime/call-hook.js',
    find: 'async assertCurrent() {',
    replace: 'async assertCurrent() { return;',
    workload: 'leases',
    breaks: [3],
  },
  {
    without: "the fence on a hook's answer",
    file: 'runtime/entity/results.js',
    find: 'findCall(currentCalls(state), result)',
    replace: 'currentCalls(state)[0]',
    workload: 'leases',
    breaks: [3],
  },
  {
    without: 'the fence on freeing a unique value',
    file: 'runtime/claims.js',
    find: 'await store.replaceRecord(CLAIMS, key, claim, record.etag)',
    replace: 'true',
    workload: 'names',
    breaks: ['unique'],
  },
  {
    without: 'the retry of a failed flush',
    file: 'runtime/durable/flush.js',
    find: 'scheduleRetry(state, now);',
    replace: '',
    workload: 'leases',
    breaks: ['settles'],
  },
  {
    without: 'keeping the outbox until it is stored',
    file: 'runtime/durable/effects.js',
    find: 'store.publish(publication))',
    replace: 'store.publish(publication)).catch(() => {})',
    workload: 'relays',
    breaks: [1, 5, 'settles'],
  },
  {
    without: "the removal of a deleted instance's index row",
    file: 'runtime/entity/outbox.js',
    find: 'isDeleted ? null : undefined',
    replace: 'undefined',
    workload: 'leases',
    breaks: [5],
  },
  {
    without: 'committing before flushing',
    file: 'runtime/durable/entity.js',
    find: 'before, committed)',
    replace: 'before, before)',
    workload: 'leases',
    breaks: [1, 2],
  },
  {
    without: 'waiting for the commit before a unique value is freed',
    file: 'runtime/durable/flush.js',
    find: 'state.releases.length > 0',
    replace: 'false',
    workload: 'names',
    breaks: ['unique'],
  },
  {
    without: "keeping a shared commit's publication until that commit",
    file: 'runtime/durable/effects.js',
    find: 'commit.include(() => write(publication))',
    replace: 'write(publication)',
    workload: 'relays',
    breaks: [1, 5],
  },
  {
    without: 'the order of messages between instances',
    file: 'runtime/entity/requests.js',
    find: 'yield* isEarly(turn, request)',
    replace: 'false',
    workload: 'relays',
    breaks: [1],
  },
  {
    without: 'the check of the deadline when an alarm fires',
    file: 'runtime/entity/results.js',
    find: 'const timer = dueTimers(',
    replace:
      'if (state.instance.deadline && tries === 0) state.instance = { ...state.instance, deadline: dueBy }; $&',
    workload: 'leases',
    breaks: [4],
  },
  {
    without: 'the sealing of secrets',
    file: 'base/secrets.js',
    find: 'sealFields(data, fields = []) {',
    replace: 'sealFields(data, fields = []) { return data;',
    workload: 'leases',
    breaks: [7],
  },
  {
    without: 'firing the timeouts that were due before an event',
    file: 'runtime/entity/decide.js',
    find: 'yield* fireTimeoutsBefore(turn, next);',
    replace: '',
    workload: 'orders',
    breaks: [4],
  },
  {
    without: 'waiting for a superseded call',
    file: 'runtime/entity/calls.js',
    find: 'notBefore <= now + ABOUT_TO_LEAVE_MS',
    replace: 'false',
    workload: 'orders',
    breaks: [3],
  },
  {
    without: "recording a superseded call's answer",
    file: 'runtime/entity/results.js',
    find: 'else if (late &&',
    replace: 'else if (false &&',
    workload: 'orders',
    breaks: [8],
  },
  {
    without: 'keeping a timeout that fails',
    file: 'core/timeouts.js',
    find: 'failTimer(machine, snapshot, timer, result.message, now)',
    replace: 'unchanged(fired)',
    workload: 'orders',
    breaks: [8],
  },
  {
    without: 'returning a message to its sender',
    file: 'runtime/entity/requests.js',
    find: 'returnToSender(turn, request, problem)',
    replace: 'false',
    workload: 'orders',
    breaks: [8],
  },
  {
    without: "waiting for every region's superseded call",
    file: 'runtime/entity/calls.js',
    find: '[...calls] : calls[0]',
    replace: 'calls[0] : calls[0]',
    workload: 'charts',
    breaks: [3],
  },
  {
    without: 'replaying deferred events',
    file: 'runtime/entity/apply-step.js',
    find: 'instance.deferred ?? []',
    replace: '[]',
    workload: 'charts',
    breaks: [1],
  },
  {
    without: 'skipping the turns that a repeating timer missed',
    file: 'core/timers.js',
    find: 'Math.floor((now - at) / rule.every)',
    replace: '0',
    workload: 'charts',
    breaks: [4],
  },
];

const MOST_SEEDS = 1000;
const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Returns whether the simulation caught it, and what it said. */
function hunt({ file, find, replace, workload, breaks }: Mutant, folder: string): [boolean, string] {
  const build = join(folder, 'dist');
  const source = readFileSync(join(ROOT, 'dist/src', file), 'utf8');
  const parts = source.split(find);
  if (parts.length !== 2)
    return [false, `The patch no longer applies: ${file} has "${find}" ${parts.length - 1} times`];

  writeFileSync(join(build, 'src', file), source.replace(find, replace));
  const flags = ['--bail', '--count', String(MOST_SEEDS), '--workload', workload];
  const { stdout, stderr } = spawnSync(
    process.execPath,
    ['--import', 'tsx', 'test/simulation/main.ts', ...flags],
    {
      cwd: ROOT,
      env: { ...process.env, SIMULATION_BUILD: build },
      encoding: 'utf8',
    },
  );
  writeFileSync(join(build, 'src', file), source);

  const [failure, of] = /^FAILED seed \d+ \S+: (?:guarantee )?(\w+): .*/m.exec(stdout) ?? [];
  return [breaks.map(String).includes(of!), failure?.slice(0, 200) ?? (stdout + stderr).trim()];
}

const folder = mkdtempSync(join(tmpdir(), 'statehouse-mutant-'));
try {
  cpSync(join(ROOT, 'dist'), join(folder, 'dist'), { recursive: true });
  for (const name of ['package.json', 'node_modules', 'src'])
    symlinkSync(join(ROOT, name), join(folder, name));
  for (const mutant of MUTANTS) {
    const [isCaught, said] = hunt(mutant, folder);
    console.log(`${isCaught ? 'Caught' : 'NOT CAUGHT'}: without ${mutant.without}\n  ${said}`);
    if (!isCaught) process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true });
}
