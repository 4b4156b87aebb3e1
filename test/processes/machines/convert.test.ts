import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderForTest, serviceForTest } from '../../support/host/service.js';
import { runCli } from '../../support/machines/cli.js';
import { DOOR_MERMAID, DOOR_SCXML, DOOR_XSTATE } from '../../support/machines/foreign-charts.js';

test.each([
  ['door.json', DOOR_XSTATE, 'an XState machine'],
  ['door.scxml', DOOR_SCXML, 'an SCXML chart'],
  ['door.md', `# Door\n\n\`\`\`mermaid\n${DOOR_MERMAID}\`\`\`\n`, 'a Mermaid state diagram'],
])('%s is pointed to convert, and then runs in the service', async (file, text, format) => {
  const cwd = folderForTest();
  const service = await serviceForTest();
  const run = (args: string[], input?: string) =>
    runCli(args, { cwd, input, env: { STATEHOUSE_URL: service.url } });
  writeFileSync(join(cwd, file), text);
  const pointer = `This is ${format}. Make a machine file of it with: statehouse convert`;
  expect(await run(['check', file])).toMatchObject({ code: 2, stdout: expect.stringContaining(pointer) });
  expect(await run(['define', file])).toMatchObject({ code: 2, stderr: expect.stringContaining(pointer) });
  expect((await service.put('/api/machines/door', text)).text).toContain(pointer);

  const converted = await run(['convert', file]);
  expect(converted).toMatchObject({ code: 0, stderr: '' });
  expect((await run(['define', '-', '--name', 'door'], converted.stdout)).code).toBe(0);
  expect((await run(['create', 'door', 'front', '--json'])).json.state).toBe('unlocked');
  expect((await run(['send', 'door', 'front', 'open', '--json'])).json.state).toBe('opened');
});

test('a named guard is listed, and the result is refused until it is filled in', async () => {
  const input = DOOR_XSTATE.replace('{ "target": "closed" }', '{ "target": "closed", "guard": "isClear" }');
  const { code, stdout, stderr } = await runCli(['convert', '-'], { input });
  expect(code).toBe(8);
  expect(stderr).toMatch(/^-:11:\d+: todo: The guard "isClear" is not carried over/);

  const check = (yaml: string) => runCli(['check', '-'], { input: yaml });
  expect(await check(stdout)).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/fill this in.*isClear/),
  });
  const unmarked = stdout.replace(/^ *todo:.*\n/m, '');
  expect(await check(unmarked)).toMatchObject({ code: 2, stdout: expect.stringContaining('TODO') });
  expect((await check(unmarked.replace('TODO', 'data.floor > 1'))).code).toBe(0);
});

test('a page with several charts needs --chart, and a refusal prints no YAML', async () => {
  const input = ['a', 'b'].map((name) => `~~~mermaid\nstateDiagram\n[*] --> ${name}\n~~~\n`).join('\n');
  expect(await runCli(['convert', '-'], { input })).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('2 charts, on lines 1, 6. Pick one with --chart'),
  });
  expect((await runCli(['convert', '-', '--chart', '2'], { input })).stdout).toContain('initial: b');
});
