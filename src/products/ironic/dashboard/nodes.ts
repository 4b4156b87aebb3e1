import {
  type Child,
  clock,
  fieldIn,
  h,
  registerProfile,
  request,
  type Shown,
  textIn,
} from '../../../kit/dashboard/index.js';
import { enrolment, nodeActions, nodeEventForm } from './node-forms.js';
import { IRONIC_HEADERS, nodePath } from './node-settings.js';

interface Port {
  readonly address: string;
  readonly pxe_enabled: boolean;
}

registerProfile('ironic-node', {
  title: 'Nodes',
  singular: 'node',
  section: 'Bare metal',
  comesFirst: true,
  showsData: false,
  columns: [{ title: 'Power', cell: power }],
  isKin: () => false,
  outsideTrees: true,
  error: ({ data }) => textIn(data, 'last_error'),
  create: enrolment,
  actions: nodeActions,
  eventForm: nodeEventForm,

  summary(node): Child {
    const error = textIn(node.data, 'last_error');
    return [
      fieldIn(node.data, 'maintenance') === true && h('b', {}, 'In maintenance. '),
      currentStep(node) ?? (error && h('span', { class: 'error', title: error }, error)),
    ];
  },

  async related(node): Promise<Port[]> {
    const response = await request('GET', `${nodePath(node)}/ports?fields=address,pxe_enabled`, {
      headers: IRONIC_HEADERS,
    });
    return (await response.json()).ports;
  },

  facts(node, ports) {
    const { data } = node;
    const heartbeat = textIn(fieldIn(data, 'driver_internal_info'), 'agent_last_heartbeat');
    return [
      ['Current step', currentStep(node)],
      ['Power', power(node)],
      ['Maintenance', fieldIn(data, 'maintenance') === true && (textIn(data, 'maintenance_reason') ?? 'On')],
      ['Last heartbeat', heartbeat && [clock('since', heartbeat), ' ago']],
      ['Last cleaning', textIn(fieldIn(fieldIn(data, 'driver_internal_info'), 'last_cleaning'), 'result')],
      [
        'Disks',
        fieldIn(fieldIn(data, 'driver_internal_info'), 'erase_owed') === true &&
          'To be erased before the next tenant',
      ],
      ['Driver', `${textIn(data, 'driver')}, ${textIn(data, 'deploy_interface')}`],
      ['BMC', textIn(fieldIn(data, 'driver_info'), 'redfish_address')],
      [
        'Ports',
        Array.isArray(ports) && (ports.length > 0 ? ports.map(port) : 'None. Inspecting the node finds them'),
      ],
    ];
  },
});

function port({ address, pxe_enabled }: Port): Child {
  return h('div', {}, h('code', {}, address), pxe_enabled && h('small', {}, ' PXE'));
}

function power({ data }: Shown): Child {
  const state = textIn(data, 'power_state')?.replace('power ', '') ?? 'unknown';
  const target = textIn(data, 'target_power_state')?.replace('power ', '');
  return h('span', { class: `power ${state}` }, target ? `${state} → ${target}` : state);
}

function currentStep({ data }: Shown): string | undefined {
  const workings = fieldIn(data, 'driver_internal_info');
  const step = textIn(workings, 'current_step');
  const after = Number(fieldIn(workings, 'steps_left')) - 1;
  return step && after > 0 ? `${step}, then ${after} more` : step;
}
