import { defineConfig } from 'vitest/config';

const MINUTE_MS = 60_000;

/** A timeout only ends a hung test. Speed is measured by `npm run bench`. */
const project = (name: string, folders: string[], minutes: number, options = {}) => ({
  test: {
    name,
    include: folders.map((folder) => `test/${folder}/**/*.test.ts`),
    testTimeout: minutes * MINUTE_MS,
    hookTimeout: minutes * MINUTE_MS,
    // The built app runs as Node would load it.
    server: { deps: { external: [/\/dist\//] } },
    ...options,
  },
});

// A worker loads each module once, and not once for each file.
const isolate = false;
// These tests trust only their own certificates, and Node would read this file at every start.
const env = { NODE_EXTRA_CA_CERTS: '' };
/** Each belongs with its neighbours, but takes more time than `npm test` can spare. */
const HEAVY = [
  'test/e2e/core/{formats,kept-work,own-orchestrations,superseded-calls}.test.ts',
  'test/e2e/machines/operating.test.ts',
  'test/e2e/yarn/cluster.test.ts',
  'test/e2e/provisioning/{boot-media,metal3}.test.ts',
  'test/embedded/provisioning/{agent,bmc-steps,cancel,erasing,hardware}.test.ts',
  'test/embedded/machines/{changes,deploy-changes,other-apis}.test.ts',
  'test/embedded/security/roles.test.ts',
  'test/embedded/yarn/{api,late-events}.test.ts',
  'test/unit/redfish/{hardware,quirks,steps}.test.ts',
];

export default defineConfig({
  test: {
    // Most tests wait on a service in another process, so more workers than cores still helps.
    maxWorkers: 4,
    projects: [
      project('quick', ['unit', 'e2e', 'embedded'], 2, { isolate, env, exclude: HEAVY }),
      // It has to be the first to load the Azure SDKs, so it shares no worker with the others.
      project('simulation', ['simulation'], 2, { isolate, env }),
      project('slow', [], 10, {
        include: [
          'test/{processes,fleets}/**/*.test.ts',
          ...HEAVY,
          // These also run in `quick`, with less data.
          'test/{e2e/machines/migration,unit/yarn/simulation}.test.ts',
        ],
        isolate,
        env: { ...env, STATEHOUSE_TEST_SIZE: 'full' },
      }),
      project('microsoft', ['e2e', 'microsoft'], 10),
      ...['reference', 'browser', 'clients', 'package', 'qemu'].map((name) => project(name, [name], 10)),
    ],
  },
});
