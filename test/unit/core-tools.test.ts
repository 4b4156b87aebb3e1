// Core Tools is not run here. These are the rules that the Functions host and its Node worker apply at start.
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import Module from 'node:module';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { readSettings } from '../../src/app/settings.js';
import { FUNCTION_TIMEOUT_MS } from '../../src/host/azure-limits.js';
import { readTablesSettings } from '../../src/store/tables/settings.js';
import { ROOT } from '../rig/build.js';
import { temporaryFolder } from '../support/host/process.js';

const readJson = (name: string) => JSON.parse(readFileSync(join(ROOT, name), 'utf8'));
const host = readJson('host.json');

describe('host.json', () => {
  test('has only keys that the host knows', () => {
    const known = ['version', 'extensionBundle', 'functionTimeout', 'logging', 'extensions'];
    expect(known).toEqual(expect.arrayContaining(Object.keys(host)));
    expect(host.version).toBe('2.0');
  });

  test("keeps the control queues' timeout out of step with the engine's backoff, and within an export's wait", () => {
    const ms = Date.parse(
      `1970-01-01T${host.extensions.durableTask.storageProvider.controlQueueVisibilityTimeout}Z`,
    );
    const { drainTimeMs } = readSettings({
      STATEHOUSE_LOOPBACK_ONLY: 'true',
      STATEHOUSE_ENCRYPTION_KEY: 'a'.repeat(43),
    });
    expect([ms % 10_000, ms < drainTimeMs]).toEqual([5000, true]);
  });

  test('has the time limit of which the embedded host warns', () => {
    expect(Date.parse(`1970-01-01T${host.functionTimeout}Z`)).toBe(FUNCTION_TIMEOUT_MS);
  });

  test('asks for the bundle that holds the Durable extension, and for routes with no prefix', () => {
    expect(host.extensionBundle).toEqual({
      id: 'Microsoft.Azure.Functions.ExtensionBundle',
      version: '[4.0.0, 5.0.0)',
    });
    expect(host.extensions.http.routePrefix).toBe('');
  });
});

describe('the functions that `main` registers', () => {
  const functions: { name: string; bindings: Record<string, any> }[] = [];
  const bindingsOf = (type: string) =>
    functions.flatMap(({ bindings }) => Object.values(bindings)).filter((each) => each.type === type);

  beforeAll(async () => {
    const core = {
      registerFunction: (metadata: any) => functions.push(metadata),
      setProgrammingModel() {},
      log() {},
    };
    const { require } = Module.prototype;
    Module.prototype.require = function (this: Module, id: string) {
      return id === '@azure/functions-core' ? core : require.call(this, id);
    } as typeof require;
    await import(join(ROOT, readJson('package.json').main));
    Module.prototype.require = require;
  });

  test('have names and bindings that the host accepts', () => {
    const names = functions.map(({ name }) => name.toLowerCase());
    expect(names).toEqual(expect.arrayContaining(['zz-statehouse', 'instance', 'sweep']));
    expect(new Set(names).size).toBe(names.length);
    for (const { name, bindings } of functions) {
      expect(name).toMatch(/^(?!host$)[a-z][\w-]{0,127}$/i);
      for (const binding of Object.keys(bindings))
        expect(binding).toMatch(/^([a-z][a-z\d]{0,127}|\$return)$/i);
      const triggers = Object.values(bindings).filter(({ type }) => type.endsWith('Trigger'));
      expect(triggers, name).toMatchObject([{ direction: 'in' }]);
    }
  });

  test('take every path, the root too, with one route that needs no function key', () => {
    const methods = expect.arrayContaining(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']);
    expect(bindingsOf('httpTrigger')).toMatchObject([{ route: '{*path}', authLevel: 'anonymous', methods }]);
  });

  test('have schedules of six fields, in the syntax of NCrontab', () => {
    for (const { schedule } of bindingsOf('timerTrigger'))
      expect(schedule).toMatch(/^([\d*,/-]+ ){5}[\d*,/-]+$/);
  });
});

describe('a copy of local.settings.example.json', () => {
  const { Values } = readJson('local.settings.example.json');

  function settingsIn(folder = temporaryFolder()) {
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const file = join(folder, Values.STATEHOUSE_SECRETS_FILE);
    return { file, read: (env = {}) => readSettings({ ...Values, STATEHOUSE_SECRETS_FILE: file, ...env }) };
  }

  test('picks the Node worker and Azurite', () => {
    expect(Values.FUNCTIONS_WORKER_RUNTIME).toBe('node');
    expect(readTablesSettings(Values).access).toEqual({ connectionString: 'UseDevelopmentStorage=true' });
  });

  test('gets secrets of its own at the first start, and keeps them', () => {
    const [mine, theirs] = [settingsIn(), settingsIn()];
    const first = mine.read();
    expect(first.localUse).toBe(false);
    expect(statSync(mine.file).mode & 0o777).toBe(0o600);
    expect(theirs.read().encryptionKeys).not.toEqual(first.encryptionKeys);
    expect(theirs.read().credentials).not.toEqual(first.credentials);

    writeFileSync(mine.file, `\uFEFF${readFileSync(mine.file, 'utf8').replaceAll('\n', ' \r\n\r\n')}`);
    expect(mine.read()).toEqual(first);
  });

  test('gives way to a secret that is set, and makes no file on Azure', () => {
    const { file, read } = settingsIn();
    expect(() => read({ WEBSITE_SITE_NAME: 'app' })).toThrow('On Azure, set STATEHOUSE_CREDENTIALS');
    expect(existsSync(file)).toBe(false);
    const key = Buffer.alloc(32, 7);
    expect(read({ STATEHOUSE_ENCRYPTION_KEY: key.toString('base64') }).encryptionKeys).toEqual([key]);
  });
});
