import { LEVELS } from '../hardware/raid-layout.js';
import type { Builder } from './builder.js';
import { type Document, ROOT } from './documents.js';

// The documents of what a BMC offers beyond power and boot.

const REGISTRY = 'BiosAttributeRegistry.v1_0_0';

const choice = (...names: string[]): Document => ({
  Type: 'Enumeration',
  Value: names.map((ValueName) => ({ ValueName })),
});

const ATTRIBUTES: readonly [name: string, value: unknown, entry: Document][] = [
  ['ProcVirtualization', 'Enabled', choice('Enabled', 'Disabled')],
  ['LogicalProc', 'Enabled', choice('Enabled', 'Disabled')],
  ['SriovGlobalEnable', 'Disabled', choice('Enabled', 'Disabled')],
  ['BootRetries', 3, { Type: 'Integer', LowerBound: 0, UpperBound: 20 }],
  ['QuietBoot', true, { Type: 'Boolean' }],
  ['AssetTag', '', { Type: 'String', MinLength: 0, MaxLength: 32 }],
  ['SystemModelName', 'Emulated Server', { Type: 'String', ReadOnly: true, IsSystemUniqueProperty: false }],
  ['SetupPassword', null, { Type: 'Password', WriteOnly: true, MinLength: 0, MaxLength: 32 }],
];

/** The links that the service root has for them. */
export function addServices(builder: Builder): Document {
  const tasks = !builder.has('no-task-list') && {
    Tasks: builder.add(`${ROOT}/TaskService`, { Tasks: builder.collection(`${ROOT}/TaskService/Tasks`, []) }),
  };
  if (builder.has('power-and-boot-only')) return { ...tasks };
  const Attributes = ATTRIBUTES.map(([AttributeName, , entry]) => ({
    AttributeName,
    ReadOnly: false,
    ResetRequired: true,
    ...entry,
  }));
  const Uri = builder.add(`${ROOT}/RegistryStore/Bios`, { RegistryEntries: { Attributes } })['@odata.id'];
  const update = {
    target: `${ROOT}/UpdateService/Actions/UpdateService.SimpleUpdate`,
    'TransferProtocol@Redfish.AllowableValues': ['HTTP', 'HTTPS'],
  };
  return {
    ...tasks,
    Registries: builder.collection(`${ROOT}/Registries`, [
      [REGISTRY, { Location: [{ Language: 'en', Uri }] }],
    ]),
    UpdateService: builder.add(`${ROOT}/UpdateService`, {
      ServiceEnabled: true,
      Actions: { '#UpdateService.SimpleUpdate': update },
    }),
    EventService: builder.add(`${ROOT}/EventService`, {
      Subscriptions: builder.collection(`${ROOT}/EventService/Subscriptions`, []),
    }),
  };
}

export function addBios(builder: Builder, system: string): Document | undefined {
  if (builder.has('power-and-boot-only')) return undefined;
  return builder.add(`${system}/Bios`, {
    AttributeRegistry: REGISTRY,
    Attributes: Object.fromEntries(ATTRIBUTES.map(([name, value]) => [name, value])),
    Actions: { '#Bios.ResetBios': { target: `${system}/Bios/Actions/Bios.ResetBios` } },
    '@Redfish.Settings': {
      SettingsObject: builder.add(`${system}/Bios/Settings`, { Attributes: {} }),
      SupportedApplyTimes: ['OnReset'],
    },
  });
}

/** The fields that make a storage subsystem a RAID controller. */
export function addController(builder: Builder, storage: string): Document {
  if (builder.has('power-and-boot-only')) return {};
  const SupportedValues = builder.has('raid-on-reset') ? ['OnReset'] : ['Immediate', 'OnReset'];
  return {
    StorageControllers: [
      { MemberId: '0', SupportedRAIDTypes: [...LEVELS.values()].map(({ raidType }) => raidType) },
    ],
    Volumes: builder.collection(`${storage}/Volumes`, [], {
      '@Redfish.OperationApplyTimeSupport': { SupportedValues },
    }),
  };
}
