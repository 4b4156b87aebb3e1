import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { startEmulator } from '../../src/products/ironic/redfish/emulator/index.js';
import { randomMac, randomName } from '../support/ironic-api/api.js';
import { type Service, startService } from '../support/service.js';

const SETUPS = [
  { auth: 'none', service: {}, client: {} },
  {
    auth: 'http_basic',
    service: {
      STATEHOUSE_CREDENTIALS: 'ops:operator:correct-horse-battery',
      STATEHOUSE_ENCRYPTION_KEY: Buffer.alloc(32, 7).toString('base64'),
    },
    client: { OS_USERNAME: 'ops', OS_PASSWORD: 'correct-horse-battery' },
  },
];

/** The CI step installs both. */
const BUILDS = [
  { from: 'Debian', bin: '/usr/bin' },
  { from: 'conda-forge', bin: join(import.meta.dirname, '../../.cache/ironic-clients/bin') },
];
const CASES = BUILDS.flatMap((build) => SETUPS.map((setup) => ({ ...build, ...setup })));

describe.concurrent.each(CASES)(
  'clients from $from with OS_AUTH_TYPE=$auth',
  ({ from, bin, auth, ...setup }) => {
    let service: Service;
    beforeAll(async () => {
      service = await startService({ env: setup.service as Record<string, string> });
    });
    afterAll(() => service?.stop());

    async function run(program: string, args: string[], overrides = {}): Promise<string> {
      const env = {
        PATH: '/usr/bin:/bin',
        OS_AUTH_TYPE: auth,
        OS_ENDPOINT: service.url,
        ...setup.client,
        ...overrides,
      };
      return (await promisify(execFile)(join(bin, program), args, { env })).stdout.trim();
    }
    const baremetal = (line: string, ...more: string[]) => run('baremetal', [...line.split(' '), ...more]);

    test('the baremetal command takes a node through its whole life', async ({ expect }) => {
      const [name, mac] = [randomName('cli'), randomMac()];
      const info = '--driver-info redfish_password=cli-secret';
      const created = JSON.parse(
        await baremetal(`node create --driver fake-hardware --name ${name} ${info} -f json`),
      );
      expect(created).toMatchObject({
        provision_state: 'enroll',
        driver_info: { redfish_password: '******' },
      });
      await baremetal(`port create ${mac} --node ${created.uuid}`);
      await baremetal(`node set ${name} --property cpus=8 --resource-class ${name}`);
      await baremetal(`node manage ${name} --wait`);
      await baremetal(`node provide ${name} --wait`);
      await baremetal(`node power on ${name}`);
      await baremetal(`node deploy ${name} --wait`);
      // The two builds name their columns differently.
      const listed = JSON.parse(await baremetal(`node list --long --resource-class ${name} -f json`));
      expect(listed.map(Object.values)).toEqual([
        expect.arrayContaining([name, 'active', 'power on', { cpus: 8 }]),
      ]);
      await expect(baremetal(`node delete ${name}`, '--max-retries', '0')).rejects.toThrow(
        /active.*HTTP 409/s,
      );
      await baremetal(`node undeploy ${name} --wait`);
      await baremetal(`node delete ${name}`);
      await expect(baremetal(`node show ${name}`)).rejects.toThrow(
        `Node ${name} could not be found. (HTTP 404)`,
      );
    });

    test.runIf(from === 'conda-forge' && auth === 'none')(
      'the baremetal command changes and shows BIOS settings and firmware',
      async ({ expect, onTestFinished }) => {
        const lab = await startEmulator();
        onTestFinished(() => lab.close());
        const name = randomName('cli');
        const info = Object.entries({ ...lab.add().driverInfo, redfish_step_timeout: 60 }).flatMap((pair) => [
          '--driver-info',
          pair.join('='),
        ]);
        await baremetal(`node create --driver redfish --name ${name}`, ...info);
        await baremetal(`node manage ${name} --wait`);
        const steps = [
          {
            interface: 'bios',
            step: 'apply_configuration',
            args: { settings: [{ name: 'BootRetries', value: '8' }] },
          },
          {
            interface: 'firmware',
            step: 'update',
            args: { settings: [{ component: 'bios', url: 'http://images.example/bios-4.2.bin' }] },
          },
        ];
        await baremetal(`node clean ${name} --wait --disable-ramdisk --clean-steps`, JSON.stringify(steps));
        expect(await baremetal(`node bios setting show ${name} BootRetries -f value -c value`)).toBe('8');
        expect(await baremetal(`node firmware list ${name} -f value`)).toContain('bios 1.0 4.2 4.2');
      },
    );

    test('openstacksdk takes a node through its whole life', async ({ expect }) => {
      const [name, mac] = [randomName('sdk'), randomMac()];
      const seen = await run('python3', [join(import.meta.dirname, 'sdk-lifecycle.py'), name, mac]);
      expect(JSON.parse(seen)).toEqual([
        ...['enroll', '******', [mac], { rack: 7 }, true],
        ...['manageable', 'manageable', 'manageable', 'available', 'power on', true],
        ...['active', 'rescue', 'active', 'active', [name], 'available'],
        ...[null, [], []],
      ]);
    });

    if (auth === 'http_basic') {
      test('a wrong password is refused', async ({ expect }) => {
        await expect(run('baremetal', ['node', 'list'], { OS_PASSWORD: 'wrong' })).rejects.toThrow(
          /HTTP 401/,
        );
      });
    }
  },
);
