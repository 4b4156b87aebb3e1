import { randomUUID } from 'node:crypto';
import { Builder } from './builder.js';
import { type Document, type Documents, linkTo, ROOT } from './documents.js';
import type { Quirk } from './quirks.js';
import { addBios, addController, addServices } from './services.js';
import type { HardwareOptions, Identity } from './types.js';

const SYSTEM = `${ROOT}/Systems/1`;
const MANAGER = `${ROOT}/Managers/1`;
const PRESENT = { State: 'Enabled', Health: 'OK' };

const PLAIN: Identity = {
  manufacturer: 'Statehouse',
  model: 'Emulated Server',
  vendor: 'Statehouse',
  managerModel: 'Emulated BMC',
  firmware: '1.0.0',
};

const IMPLIED: Partial<Record<Quirk, Partial<Identity>>> = {
  'boot-omitted-fields-reset': { manufacturer: 'Supermicro' },
  'usb-cd': { manufacturer: 'Supermicro' },
  'boot-needs-all-fields': { vendor: 'AMI' },
  'ext-slots-only': { manufacturer: 'Lenovo' },
  'boot-mode-deferred': { manufacturer: 'Dell Inc.', managerModel: '15G Monolithic', firmware: '7.00.00.00' },
  'dell-oem-boot': { manufacturer: 'Dell Inc.', managerModel: '13G Monolithic', firmware: '2.83.83.83' },
  idrac10: { manufacturer: 'Dell Inc.', managerModel: '17G Monolithic', firmware: '1.20.25.00' },
};

let serversBuilt = 0;

/** The documents of a plain two-socket server, bent by the quirks that change what a BMC lists. */
export function buildHardware(options: HardwareOptions): Documents {
  return new ServerBuilder(options, ++serversBuilt).build();
}

class ServerBuilder extends Builder {
  constructor(
    private readonly options: HardwareOptions,
    private readonly serial: number,
  ) {
    super(options.quirks);
  }

  build(): Documents {
    const implied = (this.options.quirks ?? []).map((quirk) => IMPLIED[quirk]);
    const identity: Identity = Object.assign({}, PLAIN, ...implied, this.options.identity);
    const onManager = this.has('media-on-manager') || this.has('media-on-both');
    const manager = {
      ManagerType: 'BMC',
      Model: identity.managerModel,
      FirmwareVersion: identity.firmware,
      VirtualMedia: onManager ? this.#slots(MANAGER) : undefined,
    };
    const baseboard = { Manufacturer: 'NVIDIA', PowerState: 'On' };
    const others: [string, Document][] = this.has('two-systems') ? [['HGX_Baseboard_0', baseboard]] : [];
    const sessions = this.has('sessions-only') ? `${ROOT}/Sessions` : `${ROOT}/SessionService/Sessions`;
    this.add(ROOT, {
      RedfishVersion: '1.15.0',
      Vendor: identity.vendor,
      Systems: this.collection(`${ROOT}/Systems`, [...others, ['1', this.#system(identity)]]),
      Managers: this.collection(`${ROOT}/Managers`, [['1', manager]]),
      SessionService: this.add(`${ROOT}/SessionService`, { Sessions: linkTo(sessions) }),
      Links: { Sessions: linkTo(sessions) },
      ...addServices(this),
    });
    return this.documents;
  }

  #system({ manufacturer, model, uuid, serial }: Identity): Document {
    return {
      Manufacturer: manufacturer,
      Model: model,
      SerialNumber: serial ?? `EMU${String(this.serial).padStart(5, '0')}`,
      UUID: uuid ?? randomUUID(),
      BiosVersion: '1.0',
      Bios: addBios(this, SYSTEM),
      Status: PRESENT,
      PowerState: this.options.power ?? 'Off',
      IndicatorLED: 'Off',
      Boot: this.#boot(),
      '@Redfish.Settings': this.#settings(),
      Actions: { '#ComputerSystem.Reset': this.#reset() },
      Links: {
        ManagedBy: [linkTo(MANAGER)],
        Chassis: [this.#chassis()],
      },
      MemorySummary: { TotalSystemMemoryGiB: 64 },
      ProcessorSummary: { Count: 2 },
      Processors: this.#processors(),
      EthernetInterfaces: this.has('no-nics') || this.has('macs-on-adapters') ? undefined : this.#nics(),
      Storage: this.#storage(),
      SecureBoot: this.add(`${SYSTEM}/SecureBoot`, { SecureBootEnable: false }),
      VirtualMedia: this.has('media-on-manager') ? undefined : this.#slots(SYSTEM),
    };
  }

  #boot(): Document {
    const targets = [
      'None',
      'Pxe',
      'Cd',
      'Hdd',
      'BiosSetup',
      ...(this.has('no-http-boot') ? [] : ['UefiHttp']),
      ...(this.has('usb-cd') ? ['UsbCd'] : []),
    ];
    const durations = ['Disabled', 'Once', ...(this.has('no-continuous') ? [] : ['Continuous'])];
    const mode = this.has('sparse-inventory') ? null : 'UEFI';
    return {
      BootSourceOverrideTarget: 'None',
      'BootSourceOverrideTarget@Redfish.AllowableValues': targets,
      ...(!this.has('no-http-boot') && { HttpBootUri: null }),
      BootSourceOverrideEnabled: 'Disabled',
      'BootSourceOverrideEnabled@Redfish.AllowableValues': durations,
      ...(!this.has('no-boot-mode') && { BootSourceOverrideMode: mode }),
    };
  }

  #settings(): Document | undefined {
    if (this.has('boot-in-settings'))
      return { SettingsObject: this.add(`${SYSTEM}/SD`, { Boot: this.#boot() }) };
    if (!this.has('settings-without-override')) return undefined;
    return { SettingsObject: this.add(`${SYSTEM}/Pending`, { Boot: { BootOrder: [] } }) };
  }

  #reset(): Document {
    const types = ['ForceOn', 'ForceOff', 'GracefulShutdown', 'GracefulRestart', 'ForceRestart', 'Nmi'];
    const target = `${SYSTEM}/Actions/ComputerSystem.Reset`;
    if (this.has('reset-types-hidden')) return { target };
    if (!this.has('reset-action-info'))
      return { target, 'ResetType@Redfish.AllowableValues': ['On', ...types] };
    this.add(`${SYSTEM}/ResetActionInfo`, { Parameters: [{ Name: 'ResetType', AllowableValues: types }] });
    return { target: `${SYSTEM}/Actions/Reset`, '@Redfish.ActionInfo': `${SYSTEM}/ResetActionInfo` };
  }

  #slots(owner: string): Document {
    const cdTypes = this.has('dvd-only') ? ['DVD'] : ['CD', 'DVD'];
    const slots = this.#slotIds().map((id): [string, Document] => {
      const action = (name: string): Document => ({
        [`#VirtualMedia.${name}`]: { target: `${owner}/VirtualMedia/${id}/Actions/VirtualMedia.${name}` },
      });
      const Actions = this.has('media-by-patch')
        ? undefined
        : { ...action('InsertMedia'), ...action('EjectMedia') };
      const MediaTypes = id === 'Floppy' ? ['Floppy', 'USBStick'] : cdTypes;
      return [
        id,
        { MediaTypes, Image: null, ImageName: null, Inserted: false, WriteProtected: true, Actions },
      ];
    });
    return this.collection(`${owner}/VirtualMedia`, slots);
  }

  #slotIds(): string[] {
    if (this.has('no-media')) return [];
    if (this.has('idrac10')) return ['2', '1'];
    if (this.has('ext-slots-only')) return ['Remote1', 'RDOC1', 'EXT1', 'EXT2'];
    return this.has('first-slot-refuses') ? ['Floppy', 'Cd', 'Cd2'] : ['Floppy', 'Cd'];
  }

  #processors(): Document {
    const cpu = {
      ProcessorType: 'CPU',
      ProcessorArchitecture: 'x86',
      InstructionSet: 'x86-64',
      Model: 'Emulated CPU',
      TotalCores: 8,
      TotalThreads: 16,
      MaxSpeedMHz: 3000,
      Status: PRESENT,
    };
    const oddities = {
      GPU1: { ProcessorType: 'GPU', TotalThreads: 4096, Status: PRESENT },
      CPU3: { ...cpu, Status: { State: 'Absent' } },
    };
    const all = { ...(this.has('sparse-inventory') && oddities), CPU1: cpu, CPU2: cpu };
    return this.collection(`${SYSTEM}/Processors`, Object.entries(all));
  }

  #macs(): string[] {
    const stem = this.serial.toString(16).padStart(4, '0').replace(/../g, '$&:');
    return this.options.macs ?? [`52:54:00:${stem}0a`, `52:54:00:${stem}0b`];
  }

  #chassis(): Document {
    const adapters = `${ROOT}/Chassis/1/NetworkAdapters`;
    const ports = this.#macs().map((mac, index): [string, Document] => [
      String(index + 1),
      {
        Ethernet: { AssociatedMACAddresses: [mac.toUpperCase()] },
        LinkStatus: index === 0 ? 'LinkUp' : 'Training',
      },
    ]);
    const adapter = {
      Controllers: [{ FirmwarePackageVersion: '20.0' }],
      Ports: this.has('macs-on-adapters') ? this.collection(`${adapters}/Slot1/Ports`, ports) : undefined,
    };
    return this.add(`${ROOT}/Chassis/1`, {
      NetworkAdapters: this.collection(adapters, [['Slot1', adapter]]),
    });
  }

  #nics(): Document {
    const macs = this.#macs();
    const nic = (MACAddress: string | undefined): Document => ({
      MACAddress,
      LinkStatus: 'LinkUp',
      Status: PRESENT,
    });
    const nics = macs.map((mac, index): [string, Document] => [`NIC${index + 1}`, nic(mac.toUpperCase())]);
    const oddities = {
      Empty: nic(''),
      Zero: nic('00:00:00:00:00:00'),
      VLAN1: nic(macs[0]),
      ToManager: nic('02:00:00:00:00:fe'),
    };
    const extra = this.has('sparse-inventory') ? Object.entries(oddities) : [];
    return this.collection(`${SYSTEM}/EthernetInterfaces`, [...nics, ...extra]);
  }

  #storage(): Document {
    const sizes = [480, this.has('sparse-inventory') ? null : 960];
    const drives = this.options.drives ?? sizes.map((gib) => ({ gib, type: 'SSD' }));
    const Drives = drives.map(({ gib, type }, index) =>
      this.add(`${SYSTEM}/Storage/1/Drives/Disk${index}`, {
        CapacityBytes: gib && gib * 1024 ** 3,
        MediaType: type,
        Protocol: 'SATA',
        Status: PRESENT,
      }),
    );
    return this.collection(`${SYSTEM}/Storage`, [
      ['1', { Drives, ...addController(this, `${SYSTEM}/Storage/1`) }],
    ]);
  }
}
