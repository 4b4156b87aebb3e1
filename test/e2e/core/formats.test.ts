import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, startService } from '../../support/service.js';

const machines = fileURLToPath(new URL('../../support/formats/machines.mjs', import.meta.url));
const NEXT_RELEASE = {
  NODE_OPTIONS: `--import=${new URL('../../support/formats/next-release.mjs', import.meta.url)}`,
};
const THIS_RELEASE = { NODE_OPTIONS: '' };
const DIARIES = '/api/machines/diary/instances';

test('after a rollback, entities of the newer format keep their events, and handle them once they can be read', async () => {
  const service = await startService({ machines });
  onTestFinished(service.stop);
  const send = (id: string, event: string, data?: object, headers = {}) =>
    service.post(`${DIARIES}/${id}/events`, { event, data }, headers);
  const show = async (id: string) => (await service.get(`${DIARIES}/${id}`)).body;
  const heldBy = (id: string) => {
    const lines = service
      .logs()
      .split('\n')
      .filter((line) => line.includes('waiting for a release') && line.includes(`"diary~${id}"`));
    return lines.map((line) => JSON.parse(line).held).at(-1);
  };
  for (const id of ['old', 'entity', 'row']) expect((await service.post(DIARIES, { id })).status).toBe(201);

  // The next release reads what this one stored. It rewrites an entity, and an index row, only when it must.
  await service.restart(NEXT_RELEASE);
  expect(await show('old')).toMatchObject({ state: 'open', target: 'migrated' });
  expect((await send('entity', 'write', { line: 'no' }, { 'if-match': '"9"' })).status).toBe(412);
  expect((await send('row', 'write', { line: 'new' })).body).toMatchObject({ target: 'migrated' });

  await service.restart(THIS_RELEASE);
  expect(await show('old')).toMatchObject({ state: 'open', target: null });
  // A caller who cannot be shown the instance is refused, and so knows to try again.
  const refused = await send('row', 'write', { line: 'refused' });
  expect([refused.status, refused.body.detail]).toEqual([
    503,
    expect.stringMatching(/diary\/row is stored in format 2/),
  ]);
  expect((await send('old', 'pass', { to: 'row', lines: ['a', 'b'] })).status).toBe(200);
  const queued = [];
  for (const line of ['one', 'two']) {
    const answer = await send('entity', 'write', { line }, { prefer: 'respond-async' });
    expect(answer.status).toBe(202);
    queued.push(answer.headers.get('location')!);
  }
  await eventually(() => expect([heldBy('entity'), heldBy('row')]).toEqual([2, 2]));
  expect((await service.get(queued[0]!)).status).toBe(202);
  expect((await show('entity')).data).toEqual({});
  await eventually(async () => {
    const { failures } = (await service.post('/api/maintenance/reseal')).body;
    expect(failures.map(({ place }: any) => place).sort()).toEqual([
      'entity diary~entity',
      'entity diary~row',
    ]);
  });

  // No request and no sweep wakes them.
  await service.restart(NEXT_RELEASE);
  await eventually(async () => {
    expect((await show('entity')).data.lines).toEqual(['one', 'two']);
    expect((await show('row')).data.lines).toEqual(['new', 'a', 'b']);
  });
  for (const location of queued) expect((await service.get(location)).body.status).toBe('accepted');
  expect((await service.post('/api/maintenance/reseal')).body.failures).toEqual([]);
});
