import { serveFiles } from '../test/support/provisioning/agent-files.js';
import { deployRound, type Product, type Round, SERVERS } from './ironic/deploy-round.js';
import { type Ironic, startIronic } from './ironic/peer.js';
import { times } from './support/load.js';
import { startMeasuredService } from './support/measured-service.js';

const ROUNDS = 2;

async function hookCalls(url: string): Promise<number> {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  const series = [...metrics.matchAll(/^statehouse_hook_calls_total\{.*\} (\d+)$/gm)];
  return series.reduce((sum, [, count]) => sum + Number(count), 0);
}

const perDeploy = (rounds: readonly Round[], total: keyof Round): number =>
  Number((rounds.reduce((sum, round) => sum + round[total], 0) / (rounds.length * SERVERS)).toFixed(1));

const row = (rounds: readonly Round[]): object => ({
  'CPU ms a deploy': perDeploy(rounds, 'cpuMs'),
  'in each round': rounds.map((round) => perDeploy([round], 'cpuMs')).join(', '),
  'hook calls': perDeploy(rounds, 'hookCalls'),
  'Redfish reads': perDeploy(rounds, 'reads'),
  'other Redfish requests': perDeploy(rounds, 'otherRequests'),
});

/** The CPU time that a `ramdisk` deploy through an emulated BMC costs the service. */
export async function run(): Promise<void> {
  // Power sync is off in both products, since its cost goes by the clock and not by the deploy.
  const service = await startMeasuredService(() => ({ STATEHOUSE_POWER_SYNC_INTERVAL: '0' }));
  const statehouse: Product = {
    url: service.url,
    cpuMs: async () => (await service.usage()).cpuMs,
    hookCalls: () => hookCalls(service.url),
  };
  const web = await serveFiles({ 'live.iso': Buffer.from('stand-in') });
  const iso = web.urlOf('live.iso');
  let ironic: Ironic | undefined;
  try {
    if (process.env.BENCH_PEERS !== 'no') ironic = await startIronic();
    const ours: Round[] = [];
    const theirs: Round[] = [];
    // They take turns, because the machine's speed drifts. Round 0 is the warm-up.
    for (let round = 0; round <= ROUNDS; round++) {
      ours.push(await deployRound(statehouse, iso, round));
      if (ironic) theirs.push(await deployRound(ironic, iso, round));
    }
    ours.shift();
    theirs.shift();

    console.log(`${ROUNDS} rounds of ${SERVERS} deploys, after one to warm up. Every server booted the ISO.`);
    if (!ironic) return console.table({ Statehouse: row(ours) });
    console.table({ Statehouse: row(ours), Ironic: row(theirs) });
    console.log(
      `A deploy: Ironic takes ${times(perDeploy(theirs, 'cpuMs') / perDeploy(ours, 'cpuMs'))} the CPU`,
    );
  } finally {
    await Promise.all([service.stop(), ironic?.stop(), web.close()]);
  }
}
