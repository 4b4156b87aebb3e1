import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { temporaryFolder } from '../../support/host/process.js';
import { runCli } from '../../support/machines/cli.js';
import { type Service, startService } from '../../support/service.js';

const cwd = temporaryFolder();
let service: Service;
beforeAll(async () => {
  service = await startService();
});
afterAll(async () => {
  await service.stop();
  rmSync(cwd, { recursive: true });
});

const save = (name: string, text: string) =>
  writeFileSync(join(cwd, name), text.replaceAll('Łódź', '\xa3\xf3d\x9f'), 'latin1');
const run = (line: string) => runCli(line.split(' '), { cwd, env: { STATEHOUSE_URL: service.url } });

test('a CSV in Windows-1250 is refused, and is imported as it was typed with --encoding', async () => {
  save('nodes.csv', 'name,driver,description\r\nrack-1,fake-hardware,Łódź\r\n');
  const node = () => service.get('/v1/nodes/rack-1', { 'x-openstack-ironic-api-version': 'latest' });

  expect(await run('import nodes.csv')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/nodes\.csv: line 2 is not valid UTF-8.*--encoding/),
  });
  expect((await node()).status).toBe(404);
  expect((await run('import nodes.csv --encoding windows-1250')).code).toBe(0);
  expect((await node()).body.description).toBe('Łódź');
});

test('machine files and data files take --encoding too', async () => {
  save('trip.yaml', 'initial: Łódź\nstates: { Łódź: { stable: true } }\ntransitions: []');
  save('data.json', '{"city": "Łódź"}');
  const [checked, drawn] = await Promise.all(
    ['check trip.yaml', 'graph trip.yaml', 'define trip.yaml'].map((line) =>
      run(`${line} --encoding cp1250`),
    ),
  );
  expect(checked.stdout).toContain('nothing leaves "Łódź"');
  expect(drawn.stdout).toContain('Łódź');
  const created = await run('create trip one --data @data.json --encoding cp1250 --json');
  expect(created.json).toMatchObject({ state: 'Łódź', data: { city: 'Łódź' } });
});
