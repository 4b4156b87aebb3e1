import { execFile } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { readSettings } from '../../src/app/settings.js';
import { readTablesSettings } from '../../src/store/tables/settings.js';
import { ROOT } from '../rig/build.js';
import { temporaryFolder } from '../support/host/process.js';

const run = promisify(execFile);
const folder = temporaryFolder();
const GUID = '00000000-0000-0000-0000-000000000001';
const SUBNET = `/subscriptions/${GUID}/resourceGroups/n/providers/Microsoft.Network/virtualNetworks/v/subnets/s`;
const REQUIRED = {
  environmentName: 'test',
  location: 'westeurope',
  adminSecret: 's'.repeat(40),
  encryptionKey: 'k'.repeat(43),
};
const OPTIONAL = {
  subnetId: SUBNET,
  allowedAddresses: '10.0.0.0/8',
  machines: 'machines/a.js',
  administratorId: GUID,
  nodeVersion: '24',
  maximumInstances: 1,
};
/** Read by the Functions host, for the engine and the logs. */
const HOST_SETTINGS = [
  'APPLICATIONINSIGHTS_AUTHENTICATION_STRING',
  'APPLICATIONINSIGHTS_CONNECTION_STRING',
  'AzureWebJobsStorage__blobServiceUri',
  'AzureWebJobsStorage__credential',
  'AzureWebJobsStorage__queueServiceUri',
  'FUNCTIONS_REQUEST_BODY_SIZE_LIMIT',
];

let bicep: string;
let plain: any[];
let full: any[];

async function installBicep() {
  const cache = join(ROOT, '.cache/bicep');
  await run(
    'dotnet',
    [
      'restore',
      join(ROOT, 'test/package/bicep'),
      '--disable-build-servers',
      '--packages',
      cache,
      '--artifacts-path',
      cache,
    ],
    { env: { ...process.env, DOTNET_CLI_TELEMETRY_OPTOUT: '1' } },
  );
  const versions = join(cache, 'azure.bicep.commandline.linux-x64');
  const program = join(versions, readdirSync(versions).at(-1)!, 'tools/bicep');
  chmodSync(program, 0o755);
  return program;
}

/** The resources that a deployment would make, worked out offline. */
async function predict(name: string, parameters: Record<string, string | number>) {
  const lines = Object.entries(parameters).map(
    ([key, value]) => `param ${key} = ${JSON.stringify(value).replaceAll('"', "'")}`,
  );
  const file = join(folder, `${name}.bicepparam`);
  writeFileSync(file, ["using 'main.bicep'", ...lines].join('\n'));
  await run(bicep, [
    'snapshot',
    file,
    '--mode',
    'overwrite',
    '--subscription-id',
    GUID,
    '--tenant-id',
    GUID,
    '--location',
    'westeurope',
  ]);
  return JSON.parse(readFileSync(join(folder, `${name}.snapshot.json`), 'utf8')).predictedResources;
}

const ofType = (resources: any[], type: string) =>
  resources.filter((resource) => resource.type === `Microsoft.${type}`);
const appOf = (resources: any[]) => ofType(resources, 'Web/sites')[0];
const settingsOf = (resources: any[]): Record<string, string> =>
  ofType(resources, 'Web/sites/config')[0].properties;

beforeAll(async () => {
  bicep = await installBicep();
  cpSync(join(ROOT, 'infra'), folder, { recursive: true });
  [plain, full] = await Promise.all([
    predict('plain', { ...REQUIRED, alwaysReadyInstances: 0 }),
    predict('full', { ...REQUIRED, ...OPTIONAL }),
  ]);
});
afterAll(() => rmSync(folder, { recursive: true }));

test('it builds with no warning from the compiler or the linter, and takes the parameters that azd gives', async () => {
  const { stdout, stderr } = await run(bicep, ['build', join(ROOT, 'infra/main.bicep'), '--stdout']);
  expect(stderr).toBe('');
  const declared = Object.entries<any>(JSON.parse(stdout).parameters);
  const given = Object.keys(
    JSON.parse(readFileSync(join(ROOT, 'infra/main.parameters.json'), 'utf8')).parameters,
  );
  expect(declared.map(([name]) => name)).toEqual(expect.arrayContaining(given));
  const unset = declared.filter(
    ([name, { defaultValue, metadata }]) =>
      !given.includes(name) && defaultValue === undefined && !metadata?.azd,
  );
  expect(unset).toEqual([]);
  expect(stdout.match(/"onlyIfNotExists"/g)).toHaveLength(2);
});

test('its app settings are the ones that the code reads, and are enough for it', () => {
  const vault = {
    credentials: `admin:operator:${REQUIRED.adminSecret}`,
    'encryption-key': `${REQUIRED.encryptionKey}=`,
  };
  expect(ofType(full, 'KeyVault/vaults/secrets').map(({ name }) => name.split('/')[1])).toEqual(
    Object.keys(vault),
  );
  const resolved = Object.entries(settingsOf(full)).map(([name, value]) => {
    const secret = /@Microsoft\.KeyVault\(.*SecretName=([\w-]+)\)/.exec(value)?.[1];
    return [name, secret ? vault[secret] : value];
  });
  const read = new Set<string | symbol>();
  const env = new Proxy(Object.fromEntries([...resolved, ['WEBSITE_SITE_NAME', 'test']]), {
    get: (values, name) => read.add(name) && values[name],
  });

  expect(readSettings(env)).toMatchObject({
    localUse: false,
    allowedAddresses: '10.0.0.0/8',
    machineFiles: ['machines/a.js'],
  });
  expect(readTablesSettings(env).access).toEqual({
    endpoint: expect.stringContaining('primaryEndpoints.table'),
    clientId: expect.stringContaining('clientId'),
  });
  expect(
    Object.keys(settingsOf(full))
      .filter((name) => !read.has(name))
      .sort(),
  ).toEqual(HOST_SETTINGS);
});

test('a Key Vault reference that Azure could not resolve is never taken for a secret', () => {
  const good = {
    STATEHOUSE_CREDENTIALS: `a:operator:${REQUIRED.adminSecret}`,
    STATEHOUSE_ENCRYPTION_KEY: REQUIRED.encryptionKey,
  };
  for (const name of Object.keys(good)) {
    const reference = /@Microsoft\.KeyVault\([^)]*\)/.exec(settingsOf(plain)[name]!)![0];
    expect(() => readSettings({ ...good, [name]: reference })).toThrow(name);
  }
});

test('the app has data roles on its own three resources, and storage takes no keys', () => {
  const grants = ofType(plain, 'Authorization/roleAssignments').map(({ id, properties }) => [
    /providers\/Microsoft\.(\w+)/.exec(id)![1],
    properties.roleDefinitionId.split('/').at(-1).slice(0, 8),
  ]);
  expect(grants.map((grant) => grant.join(' ')).sort()).toEqual([
    'Insights 3913510d',
    'KeyVault 4633458b',
    'Storage 0a9a7e1f',
    'Storage 974c5e8b',
    'Storage b7e6dc6d',
  ]);
  expect(ofType(plain, 'Storage/storageAccounts')[0].properties.allowSharedKeyAccess).toBe(false);
});

test('the subnet and the warm instances are optional', () => {
  const shape = ({ properties }: any) => [
    properties.virtualNetworkSubnetId,
    properties.functionAppConfig.scaleAndConcurrency.alwaysReady.map(({ name }) => name),
  ];
  expect(shape(appOf(plain))).toEqual([null, []]);
  expect(shape(appOf(full))).toEqual([SUBNET, ['http', 'durable']]);
});

test('the Node version can be chosen, and so can a single instance', () => {
  const shape = ({ properties: { functionAppConfig: config } }: any) => [
    config.runtime.version,
    config.scaleAndConcurrency.maximumInstanceCount,
  ];
  expect([shape(appOf(plain)), shape(appOf(full))]).toEqual([
    ['22', 40],
    ['24', 1],
  ]);
});

test('azure.yaml names the service that the app is tagged with', () => {
  const { services } = parseYaml(readFileSync(join(ROOT, 'azure.yaml'), 'utf8'));
  expect(Object.keys(services)).toEqual([appOf(plain).tags['azd-service-name']]);
});
