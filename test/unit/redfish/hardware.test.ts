import { describe, expect, test } from 'vitest';
import type { EmulatedBmcOptions, Quirk } from '../../../src/products/ironic/redfish/emulator/index.js';
import { GIB, LEVELS } from '../../../src/products/ironic/redfish/hardware/raid-layout.js';
import type { HardwareGoal, Intent } from '../../../src/products/ironic/redfish/index.js';
import { bench, type Step, total } from '../../support/redfish/bench.js';

const bios = (settings: Record<string, string | number | boolean>): HardwareGoal => ({
  of: 'bios',
  settings: Object.entries(settings).map(([name, value]) => ({ name, value })),
});
const raid = (disks: object[], deletesOthers = false) =>
  ({ of: 'raid', disks, deletesOthers }) as HardwareGoal;
const flash = (component: string, file: string, more = {}): HardwareGoal => ({
  of: 'firmware',
  component,
  url: `http://images.example/${file}`,
  ...more,
});
const MIRROR = { raid_level: '1', size_gb: 100, volume_name: 'root' };
const ssd = (gib: number) => ({ gib, type: 'SSD' as const });
const hdd = (gib: number) => ({ gib, type: 'HDD' as const });

async function lab(options: EmulatedBmcOptions = {}, staysOn = false) {
  const made = await bench({ power: 'On', ...options });
  function stepFor(goal: HardwareGoal): Step {
    const intents = new Map<string, Intent>();
    const journal = {
      read: async (name: string) => intents.get(name),
      write: async (name: string, intent: Intent) => void intents.set(name, intent),
    };
    return (bmc, memo) => bmc.reachGoal(goal, { journal, staysOn }, memo);
  }
  return {
    ...made,
    stepFor,
    reach: (goal: HardwareGoal) => made.run(stepFor(goal)),
    refusals: async (...goals: HardwareGoal[]) =>
      (await made.call((bmc) => bmc.foresee(goals))).map(({ refusal }) => refusal),
    versions: () => made.call((bmc) => bmc.readFirmware()),
    kinds: () => made.server.writes.filter(({ status = 200 }) => status < 300).map(({ kind }) => kind),
  };
}
type Lab = Awaited<ReturnType<typeof lab>>;

const CYCLE = ['power-off', 'power-on'];
const hasSettings = ({ server }: Lab) => expect(server.biosSettings).toMatchObject({ BootRetries: 5 });
const hasMirror = ({ server }: Lab) => expect(server.volumes).toMatchObject([{ CapacityBytes: 100 * GIB }]);
const isAt = (name: string) => async (made: Lab) => expect((await made.versions())[name]).toBe('9.1');

const CASES: [string, Quirk[], HardwareGoal, string[], (made: Lab) => unknown][] = [
  ['settings', [], bios({ BootRetries: '5' }), ['bios', ...CYCLE], hasSettings],
  ['settings', ['bios-jobs'], bios({ BootRetries: 5 }), ['bios', ...CYCLE], hasSettings],
  ['settings', ['bios-jobs', 'no-task-list'], bios({ BootRetries: 5 }), ['bios', ...CYCLE], hasSettings],
  ['a volume', [], raid([MIRROR]), ['create-volume'], hasMirror],
  ['a volume', ['volume-display-name', 'tasks-purged'], raid([MIRROR]), ['create-volume'], hasMirror],
  ['a volume', ['raid-on-reset'], raid([MIRROR]), ['create-volume', ...CYCLE], hasMirror],
  ['the BIOS', [], flash('bios', 'bios-9.1.bin'), ['update', ...CYCLE], isAt('bios')],
  ['the BIOS', ['staged-updates'], flash('bios', 'bios-9.1.bin'), ['update', ...CYCLE], isAt('bios')],
  ['the BIOS', ['tasks-purged'], flash('bios', 'bios-9.1.bin'), ['update', ...CYCLE], isAt('bios')],
  [
    'a NIC',
    ['update-needs-protocol'],
    flash('nic:Slot1', 'nic-9.1.bin'),
    ['update', ...CYCLE],
    isAt('nic:Slot1'),
  ],
  ['the BMC', [], flash('bmc', 'bmc-9.1.bin'), ['update'], isAt('bmc')],
];

describe.each(CASES)('%s with %j', (_, quirks, goal, writes, isReached) => {
  test('is written once, though every call is made twice, as after a crash', async () => {
    const made = await lab({ quirks });
    const step = made.stepFor(goal);
    await made.run(async (bmc, memo) => {
      await step(bmc, memo);
      return step(bmc, memo);
    });
    await isReached(made);
    expect([made.kinds(), made.server.ruinedFlashes]).toEqual([writes, 0]);
  });

  test('is written once when its answer is lost', async () => {
    const made = await lab({ quirks });
    made.server.hold((request) => request.kind === writes[0] && request.status! < 300, 'after').drop();
    await made.reach(goal);
    await isReached(made);
    expect(made.kinds()).toEqual(writes);
  });

  test('is sent again when it never arrived, and needs no power-off', async () => {
    const made = await lab({ quirks }, true);
    made.server.fail('write', { status: 503, times: 1 });
    await made.reach(goal);
    await isReached(made);
    expect(made.kinds()).toEqual(writes.length > 1 ? [writes[0], 'restart'] : writes);
  });
});

test.each([
  [bios({ BootRetries: 5 }), 'has not taken BootRetries'],
  [raid([MIRROR]), 'no volume of that level'],
  [flash('bios', 'bios-9.1.bin'), 'bios is still at 1.0'],
])('a BMC that reports success and changes nothing fails %j', async (goal, cause) => {
  await expect((await lab({ quirks: ['changes-dropped'] })).reach(goal)).rejects.toThrow(cause);
});

test('what is so already is not written', async () => {
  const made = await lab();
  await made.reach(raid([MIRROR]));
  await made.reach(raid([MIRROR], true));
  await made.reach(
    bios({ ' logicalproc': 'ENABLED', QuietBoot: 'true', SystemModelName: 'Emulated Server' }),
  );
  await made.reach(flash('bios', 'latest.bin', { version: '1.0' }));
  expect(made.kinds()).toEqual(['create-volume']);
});

describe('BIOS', () => {
  test.each([
    [{ Turbo: 'On' }, 'no setting "Turbo"'],
    [{ LogicalProc: 'Off' }, 'one of Enabled, Disabled'],
    [{ BootRetries: 21 }, 'from 0 to 20'],
    [{ BootRetries: '' }, 'whole number'],
    [{ QuietBoot: 'maybe' }, 'true or false'],
    [{ AssetTag: 'x'.repeat(33) }, '0 to 32 characters'],
    [{ SystemModelName: 'Other' }, 'read-only'],
  ])('%j is refused by name', async (settings, cause) => {
    expect(await (await lab()).refusals(bios(settings))).toEqual([expect.stringContaining(cause)]);
  });

  test('a pending change by someone else is overruled', async () => {
    const made = await lab();
    await made.call((bmc) => made.stepFor(bios({ BootRetries: 9 }))(bmc, undefined));
    await made.reach(bios({ BootRetries: 3 }));
    expect([made.server.biosSettings.BootRetries, made.server.boots.length]).toEqual([3, 1]);
  });

  test('a password is written, and said to be unverified; a reset brings the defaults back', async () => {
    const made = await lab();
    expect((await made.reach(bios({ SetupPassword: 'hunter2', AssetTag: 7 }))).note).toContain(
      'SetupPassword cannot be read back',
    );
    expect(made.server.biosSettings.AssetTag).toBe('7');
    await made.reach({ of: 'bios-defaults' });
    expect(made.server.biosSettings.AssetTag).toBe('');
  });
});

describe('firmware', () => {
  test('an update outlasts the timeout while it advances, and a stalled one leaves the power alone', async () => {
    const made = await lab();
    made.driverInfo.redfish_step_timeout = 60;
    made.server.holdJobs();
    const step = made.stepFor(flash('bios', 'bios-9.1.bin'));
    let looks = 0;
    const creeping: Step = (bmc, memo) => {
      const task = made.server.documents.get('/redfish/v1/TaskService/Tasks/JID_1');
      if (task && ++looks % 10 === 0 && looks < 200) task.Messages = [{ Message: `Block ${looks}` }];
      made.wait(10_000);
      return step(bmc, memo);
    };
    await expect(made.run(creeping)).rejects.toThrow('no progress for 240 s');
    expect([total(made.waits) > 2_000_000, made.kinds(), made.server.ruinedFlashes]).toEqual([
      true,
      ['update'],
      0,
    ]);
  });

  test('an update whose answer is lost is not repeated if the BMC lists no tasks', async () => {
    const made = await lab({ quirks: ['no-task-list', 'lost-replies'] });
    await expect(made.reach(flash('bios', 'bios-9.1.bin'))).rejects.toThrow('may have arrived');
    expect(made.kinds()).toEqual(['update']);
  });

  test.each([
    [flash('bios', 'notes.txt?sig=secret'), 'notes.txt?****** is not a firmware image'],
    [flash('bios', 'nic-9.1.bin'), 'not for bios: nic:Slot1 went from 20.0 to 9.1'],
    [flash('bios', 'bios-9.1.bin', { version: '9.2' }), 'and not to 9.2'],
  ])('%j fails with the cause', async (goal, cause) => {
    await expect((await lab()).reach(goal)).rejects.toThrow(cause);
  });

  test('the version that it has already is no failure, if the name of the file says so', async () => {
    expect((await (await lab()).reach(flash('bios', 'bios-1.0.bin'))).note).toContain('had this version');
  });

  test('what the BMC cannot do is known beforehand', async () => {
    const nfs = { ...flash('bios', ''), url: 'nfs://files.example/bios.bin' };
    expect(await (await lab()).refusals(flash('nic:2', 'a.bin'), nfs)).toEqual([
      expect.stringContaining('It shows bios, bmc, nic:Slot1'),
      expect.stringContaining('not by NFS'),
    ]);
    const plain = await lab({ quirks: ['power-and-boot-only'] });
    expect(
      await plain.refusals(bios({ A: 1 }), { of: 'bios-defaults' }, raid([]), flash('bmc', 'a')),
    ).toEqual(
      ['no BIOS settings', 'ResetBios', 'no controller', 'SimpleUpdate'].map((cause) =>
        expect.stringContaining(cause),
      ),
    );
  });
});

describe('RAID', () => {
  const drivesOf = ({ server }: Lab) =>
    server.volumes.map(({ Links }) => Links.Drives.map((link: any) => link['@odata.id'].at(-1)).join(''));

  test('the root volume is made first, and leaves the drives that another needs', async () => {
    const made = await lab({
      drives: [ssd(400), ssd(400), hdd(900), hdd(900), hdd(2000), hdd(2000), hdd(2000)],
    });
    await made.reach(
      raid([
        { raid_level: '5', size_gb: 'MAX' },
        { ...MIRROR, disk_type: 'ssd', volume_name: 'fast' },
        { ...MIRROR, is_root_volume: true },
      ]),
    );
    expect(drivesOf(made)).toEqual(['23', '01', '456']);
  });

  test('volumes share drives only if both say so', async () => {
    const made = await lab();
    const shared = [{ raid_level: '1', size_gb: 'MAX' }, MIRROR].map((disk) => ({
      ...disk,
      share_physical_disks: true,
    }));
    expect(await made.refusals(raid([MIRROR, shared[0]]))).toEqual([
      expect.stringContaining('there are none'),
    ]);
    await made.reach(raid(shared));
    expect(made.server.volumes.map(({ CapacityBytes }) => CapacityBytes / GIB)).toEqual([100, 379.5]);
  });

  test('a later step is judged by what the earlier ones leave', async () => {
    const made = await lab();
    await made.reach(raid([MIRROR]));
    const stripe = raid([{ raid_level: '0', size_gb: 900 }]);
    expect(await made.refusals(stripe)).toEqual([expect.stringContaining('does not fit')]);
    expect(await made.call((bmc) => bmc.foresee([raid([], true), stripe]))).toEqual([
      { deletedVolumes: ['Disk.Virtual.0'], takenDrives: [] },
      { deletedVolumes: [], takenDrives: ['Disk1'] },
    ]);
  });

  test('any layout that is foreseen is made, and making it again writes nothing', async () => {
    let seed = 18;
    const pick = <T>(...choices: T[]) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return choices[seed % choices.length];
    };
    let possible = 0;
    for (let round = 0; round < 25; round++) {
      const made = await lab({
        drives: Array.from({ length: 8 }, () => pick(ssd(400), ssd(400), hdd(900), hdd(2000))),
      });
      const disks = Array.from({ length: pick(1, 2, 3) }, (_, index) => ({
        raid_level: pick('0', '1', '1', '5', '1+0'),
        size_gb: pick<number | string>(100, 100, 700, 'MAX'),
        disk_type: pick(undefined, undefined, 'ssd', 'hdd'),
        share_physical_disks: pick(false, true),
        is_root_volume: index === 1,
      }));
      if ((await made.refusals(raid(disks)))[0]) continue;
      possible++;
      await made.reach(raid(disks));
      await made.reach(raid(disks, true));
      expect(made.kinds(), JSON.stringify(disks)).toEqual(disks.map(() => 'create-volume'));
      expect(made.server.volumes.map(({ RAIDType }) => RAIDType).sort()).toEqual(
        disks.map(({ raid_level }) => LEVELS.get(raid_level)!.raidType).sort(),
      );
    }
    expect(possible).toBeGreaterThan(8);
  });
});
