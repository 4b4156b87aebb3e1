import {
  choiceField,
  type Field,
  type FieldOptions,
  fieldIn,
  namesField,
  type Shown,
  textField,
  textIn,
  writeAsShown,
} from '../../../kit/dashboard/index.js';

export const IRONIC_HEADERS = { 'X-OpenStack-Ironic-API-Version': 'latest' };

export const nodePath = ({ id }: Shown): string => `/v1/nodes/${id}`;

/** A control for one of a node's fields, or for one key inside such a field. */
export interface Setting extends Field<string> {
  readonly path: string;
}

function valueAt(node: Shown | undefined, path: string): string | undefined {
  const value = path.split('/').reduce(fieldIn, node?.data);
  return value == null || value === '' ? undefined : String(value);
}

function text(node: Shown | undefined, path: string, label: string, options?: FieldOptions): Setting {
  return { path, ...textField(label, { ...options, value: valueAt(node, path) }) };
}

function choice(node: Shown | undefined, path: string, label: string, names: string[]): Setting {
  const value = valueAt(node, path);
  return { path, ...namesField(label, value ? [...new Set([value, ...names])] : names, { value }) };
}

export function nodeSettings(node: Shown | undefined): Setting[] {
  return [
    text(node, 'name', 'Name'),
    ...(node ? [] : [choice(node, 'driver', 'Driver', ['redfish', 'idrac', 'fake-hardware'])]),
    text(node, 'driver_info/redfish_address', 'BMC address'),
    text(node, 'driver_info/redfish_username', 'BMC user'),
    text(node, 'driver_info/redfish_password', 'BMC password', { type: 'password' }),
    text(node, 'driver_info/redfish_system_id', 'System', {
      hint: 'Its path. Needed only if the BMC has several.',
    }),
    ...certificateCheck(node),
    choice(node, 'deploy_interface', 'Deploy interface', ['ramdisk', 'installer', 'direct', 'custom-agent']),
    text(node, 'driver_info/deploy_kernel', 'Agent kernel', {
      hint: "A URL. The agent writes images and erases disks. Empty takes the service's.",
    }),
    text(node, 'driver_info/deploy_ramdisk', 'Agent ramdisk'),
    text(node, 'driver_info/bootloader', 'Boot loader'),
    text(node, 'driver_info/deploy_iso', 'Agent ISO', {
      hint: 'The URL of a prebuilt agent, in place of the three above.',
    }),
    cleaning(node),
  ];
}

function cleaning(node: Shown | undefined): Setting {
  const value = valueAt(node, 'automated_clean');
  const choices = [
    ['As the service is set', undefined],
    ['Always erase the disks', 'true'],
    ["Never: keep the last tenant's data", 'false'],
  ] as const;
  const [chosen] = choices.find(([, stored]) => stored === value) ?? choices[0];
  return { path: 'automated_clean', ...choiceField('Cleaning', choices, { value: chosen }) };
}

/** Left out for a node that names its own certificate authority. */
function certificateCheck(node: Shown | undefined): Setting[] {
  const path = 'driver_info/redfish_verify_ca';
  const value = valueAt(node, path);
  if (value && !/^(true|false)$/i.test(value)) return [];
  const off = /^false$/i.test(value ?? '');
  const choices = [
    ['Verify', off ? undefined : value],
    ['Do not verify', off ? value : 'false'],
  ] as const;
  return [{ path, ...choiceField('BMC certificate', choices, { value: choices[off ? 1 : 0][0] }) }];
}

/** What the node's deploy interface has to be told. */
export function imageSettings(node: Shown): Setting[] {
  if (textIn(node.data, 'driver') === 'fake-hardware') return [];
  const kind = textIn(node.data, 'deploy_interface');
  if (kind === 'ramdisk' || kind === 'installer')
    return [
      text(node, 'instance_info/boot_iso', 'Boot ISO', {
        required: true,
        hint: 'A URL that the BMC can reach.',
      }),
    ];
  if (kind !== 'direct') return [];
  return [
    text(node, 'instance_info/image_source', 'Image', { required: true, hint: 'A URL.' }),
    text(node, 'instance_info/image_checksum', 'Image checksum'),
  ];
}

/** The body that enrolls a node. */
export function withSettings(settings: readonly Setting[]): object {
  const body: Record<string, string | object | undefined> = {};
  for (const { path, read } of settings) {
    const [field = '', key] = path.split('/');
    body[field] = key ? { ...(body[field] as object), [key]: read() } : read();
  }
  return body;
}

/** Only what the user changed is sent, so a masked password stays as it is. */
function changedAmong(node: Shown, settings: readonly Setting[]): Setting[] {
  return settings.filter(({ path, read }) => read() !== valueAt(node, path));
}

/** The `image` of a deploy or a rebuild. */
export function imageIn(node: Shown, settings: readonly Setting[]): object | undefined {
  const changes = changedAmong(node, settings).map(({ path, read }) => [path.split('/')[1], read() ?? null]);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

export async function saveSettings(node: Shown, settings: readonly Setting[]): Promise<undefined> {
  const body = changedAmong(node, settings).map(({ path, read }) => ({
    op: read() === undefined ? 'remove' : 'add',
    path: `/${path}`,
    value: read(),
  }));
  if (body.length > 0) await writeAsShown(node, 'PATCH', nodePath(node), { body, headers: IRONIC_HEADERS });
}
