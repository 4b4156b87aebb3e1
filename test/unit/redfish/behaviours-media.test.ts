import { describe, expect, test } from 'vitest';
import { bench, eject, ISO, insert, total } from '../../support/redfish/bench.js';

const kinds = (server: any) => server.writes.map(({ kind, status }: any) => `${kind} ${status}`);

describe('10. tasks', () => {
  test.each([[[]], [['tasks-purged']]] as const)(
    'are followed past a 404 to the slot itself %j',
    async (more) => {
      const { server, run } = await bench({ quirks: ['async-media', ...more] });
      await run(insert);
      expect([server.image, kinds(server)]).toEqual([ISO, ['insert 202']]);
    },
  );

  test("that fail give the BMC's message", async () => {
    const { run } = await bench({ quirks: ['async-media'], canFetch: () => false });
    await expect(run(insert)).rejects.toThrow(/task to insert the image in slot Cd failed: Cannot fetch/);
  });

  test('that never show a result time out', async () => {
    const { server, run, waits } = await bench({ quirks: ['async-media'] });
    server.fail(({ path }) => path.includes('/Tasks/'), { status: 404 });
    await expect(run(insert)).rejects.toThrow(/Timed out after 300 s .* the slot does not list it/);
    expect(total(waits)).toBe(300_000);
  });

  test('that advance are given longer', async () => {
    const { server, run, wait } = await bench({ quirks: ['async-media'] });
    server.onRequest = ({ path }) => path.includes('/Tasks/') && wait(200_000);
    await run(insert);
    expect(server.image).toBe(ISO);
  });
});

describe('finding a slot', () => {
  test.each([
    ['18. on the system', [], ['Systems/1/VirtualMedia/Cd']],
    ['18. on the manager', ['media-on-manager'], ['Managers/1/VirtualMedia/Cd']],
    ['18. on both', ['media-on-both'], ['Systems/1/VirtualMedia/Cd']],
    ['19. DVD only', ['dvd-only'], ['Systems/1/VirtualMedia/Cd']],
    [
      '19. the first refuses',
      ['first-slot-refuses'],
      ['Systems/1/VirtualMedia/Cd', 'Systems/1/VirtualMedia/Cd2'],
    ],
    ['19. EXT only', ['ext-slots-only'], ['Systems/1/VirtualMedia/EXT1']],
  ] as const)('%s', async (_, quirks, tried) => {
    const { server, run } = await bench({ quirks: [...quirks] });
    await run(insert);
    expect(server.writes.map(({ path }) => /v1\/(.*)\/Actions/.exec(path)![1])).toEqual(tried);
    expect(server.image).toBe(ISO);
  });

  test('with none, inserting is refused and ejecting is done', async () => {
    const { call, run } = await bench({ quirks: ['no-media'] });
    await expect(call((bmc) => bmc.assertCanBootMedia())).rejects.toMatchObject({ kind: 'no-media-slot' });
    await expect(run(insert)).rejects.toMatchObject({ kind: 'no-media-slot', transient: false });
    expect(await run(eject)).toEqual({ done: true });
  });

  test("when all refuse, the first slot's reason is given", async () => {
    const { run } = await bench({ quirks: ['ext-slots-only'], canFetch: () => false });
    await expect(run(insert)).rejects.toThrow(/slot EXT1 .*Cannot fetch.*slot EXT2 /);
  });
});

describe('20. payloads', () => {
  test('InsertMedia carries only the image', async () => {
    const { server, run } = await bench({ quirks: ['insert-image-only'] });
    await run(insert);
    expect(server.writes.map(({ body }) => body)).toEqual([{ Image: ISO }]);
  });

  test('a slot with no actions is patched', async () => {
    const { server, run } = await bench({ quirks: ['media-by-patch', 'etag-required'] });
    await run(insert);
    await run(eject);
    expect(server.writes).toMatchObject([
      { method: 'PATCH', status: 204, body: { Image: ISO, Inserted: true, WriteProtected: true } },
      { method: 'PATCH', status: 204, body: { Image: null, Inserted: false } },
    ]);
  });
});

test('21. fields that a refusal names are added, within one call', async () => {
  const { server, call } = await bench({
    quirks: ['insert-needs-protocol', 'insert-needs-method', 'insert-needs-user'],
  });
  const Image = 'https://images.example/os.iso';
  expect(await call((bmc) => bmc.ensureMediaInserted(Image))).toEqual({ done: true });
  expect(server.writes.at(-1)!.body).toEqual({
    Image,
    TransferProtocolType: 'HTTPS',
    TransferMethod: 'Stream',
    UserName: 'none',
    Password: 'none',
  });
});

describe('22. occupied and stale slots', () => {
  test('an occupant that is not listed is ejected', async () => {
    const { server, run } = await bench({ quirks: ['hidden-occupant', 'odd-errors'] });
    await run(insert);
    expect([server.image, kinds(server)]).toEqual([ISO, ['insert 400', 'eject 200', 'insert 200']]);
  });

  test('an insert is retried while the eject settles', async () => {
    const { server, run, waits } = await bench({ quirks: ['busy-after-eject'] });
    await run(insert);
    await run(insert);
    expect(kinds(server).slice(1)).toEqual(['eject 204', 'insert 500', 'insert 500', 'insert 204']);
    expect(waits).toEqual([0, 3000, 3000]);
  });

  test.each(['stale-after-eject', 'stale-image'] as const)(
    'with %s, a matching URL proves nothing',
    async (quirk) => {
      const { server, run } = await bench({ quirks: [quirk] });
      await run(insert);
      expect((await run(eject)).note !== undefined).toBe(quirk === 'stale-image');
      expect(server.image).toBeUndefined();
      await run(insert);
      expect(server.image).toBe(ISO);
    },
  );

  test('a stale slot that also refuses to eject nothing still takes an image', async () => {
    const { server, run } = await bench({ quirks: ['stale-image', 'eject-empty-refused'] });
    for (const step of [insert, eject, insert]) await run(step);
    expect(server.image).toBe(ISO);
  });

  test('an image that cannot be ejected is never left to boot in place of the new one', async () => {
    const { server, run } = await bench({ quirks: ['ext-slots-only'] });
    await run((bmc, memo) => bmc.ensureMediaInserted('http://images.example/old/os.iso', memo));
    server.fail('eject', { status: 400, message: 'Locked.' });
    await expect(run(insert)).rejects.toThrow(/refused to eject slot EXT1 .*Locked/);
    expect(server.writes.filter(({ path }) => path.includes('EXT2'))).toEqual([]);
  });

  test('an insert that keeps failing gives up', async () => {
    const { server, run } = await bench();
    server.fail('insert', { message: 'Broken.' });
    await expect(run(insert)).rejects.toThrow(/Broken.*gave up after 5 attempts/);
  });
});

describe('23. ejecting', () => {
  test('sends an empty object', async () => {
    const { server, run } = await bench({ quirks: ['eject-needs-body'] });
    await run(insert);
    await run(eject);
    expect([server.image, server.writes[1]!.body]).toEqual([undefined, {}]);
  });

  test('an error is success if the slot is empty, and otherwise not', async () => {
    const { server, run } = await bench({ quirks: ['eject-empty-refused', 'stale-after-eject'] });
    for (const step of [insert, eject, eject]) await run(step);
    expect(kinds(server)).toEqual(['insert 204', 'eject 204', 'eject 500']);
    await run(insert);
    server.fail('eject', { status: 400, message: 'Locked.' });
    await expect(run(eject)).rejects.toThrow(/refused to eject slot Cd \(HTTP 400: Locked/);
  });
});

test.each([
  [`${ISO}?sig=secret`, /holds \? or =.*offer a plain URL/],
  ['http://images.example/os', /does not end in \.iso/],
])('24. the refusal of %s says what to change', async (image, advice) => {
  const { run } = await bench({ quirks: ['plain-image-urls'] });
  const error = await run((bmc, memo) => bmc.ensureMediaInserted(image, memo)).catch((thrown) => thrown);
  expect(error.message).toMatch(advice);
  expect(error.message).not.toContain('secret');
});

test("an image's password is masked where the BMC quotes the field that it asked for", async () => {
  const { server, run } = await bench({ quirks: ['insert-needs-user'] });
  server.fail(({ body }) => body?.Password === 'p@ss word', {
    status: 400,
    message: 'The value p@ss word is not accepted.',
  });
  const image = 'https://me:p%40ss%20word@images.example/os.iso';
  await expect(run((bmc, memo) => bmc.ensureMediaInserted(image, memo))).rejects.toThrow(
    'The value ****** is not accepted.',
  );
});
