import {
  type Action,
  ApiError,
  deletion,
  type Field,
  type Form,
  fieldIn,
  get,
  instanceLink,
  instancePath,
  jsonField,
  nameOf,
  type Offer,
  request,
  type Shown,
  sendEvent,
  textField,
  textIn,
  withOneKey,
} from '../../../kit/dashboard/index.js';
import {
  IRONIC_HEADERS,
  imageIn,
  imageSettings,
  nodePath,
  nodeSettings,
  saveSettings,
  withSettings,
} from './node-settings.js';

const OVERWRITES = 'The server is restarted, and what is on its disk may be overwritten.';

const WARNINGS = new Map([
  [
    'adopt',
    'The node is taken to be deployed as it is. It becomes active, and only an undeploy, which may erase its disks, takes it back.',
  ],
  ['provide', 'If the node is set to clean automatically, its disks are erased.'],
  ['clean', 'The server is restarted, and the steps may erase its disks.'],
  ['deploy', OVERWRITES],
  ['rebuild', OVERWRITES],
  ['delete', 'The server is powered off and its deployment is torn down. Cleaning may then erase its disks.'],
  ['rescue', 'The server is restarted into the rescue image.'],
  ['unrescue', 'The server is restarted from its disk.'],
  ['service', 'The server may be restarted to run the steps.'],
  ['abort', 'The work in progress is stopped where it is.'],
]);

/** Rows of Ironic's table that only the machine itself may follow. */
const NOT_FOR_OPERATORS = ['cleaning manage', 'deleting clean'];

const STEPS_HINT = 'JSON, such as [{"interface": "deploy", "step": "erase_devices"}]';

export function nodeEventForm(node: Shown, { event }: Offer): Form | undefined {
  if (NOT_FOR_OPERATORS.includes(`${node.state} ${event}`)) return undefined;
  if (event === 'rescue' && textIn(node.data, 'rescue_interface') === 'no-rescue') return undefined;
  const options = optionsFor(event);
  const image = event === 'deploy' || event === 'rebuild' ? imageSettings(node) : [];
  // The table's `delete` deletes the deployment, and not the node.
  const label = event === 'delete' ? 'undeploy' : event;
  return {
    title: `${event === 'delete' ? 'Undeploy' : `Send ${event} to`} ${nameOf(node)}?`,
    label,
    verb: label,
    warning: WARNINGS.get(event),
    fields: [...image, ...options.map(([, field]) => field)],
    submit(): Promise<Response> {
      const data = Object.fromEntries(options.map(([name, field]) => [name, field.read()]));
      return sendEvent(node, { event, data: { ...data, image: imageIn(node, image) } });
    },
  };
}

function optionsFor(event: string): [name: string, field: Field][] {
  if (event === 'rescue')
    return [['rescue_password', textField('Rescue password', { type: 'password', required: true })]];
  if (event !== 'clean' && event !== 'service') return [];
  return [[`${event}_steps`, jsonField('Steps', { required: true, hint: STEPS_HINT })]];
}

export function nodeActions(node: Shown): Action[] {
  const command = (label: string, event: string, data: () => object, more: Partial<Form> = {}): Action => ({
    label,
    form: {
      title: `${label}: ${nameOf(node)}`,
      verb: label,
      submit: () => sendEvent(node, { event, data: data() }),
      ...more,
    },
  });
  const cut = { warning: 'Power is cut at once, with no shutdown.' };
  const power = textIn(node.data, 'power_state');
  const reason = textField('Reason', { hint: 'Optional.' });
  const settings = nodeSettings(node);
  return [
    // Only busy states end so, and the table gives operators no way out of them.
    node.state.endsWith('ing') &&
      command('Cancel operation', 'cancel', () => ({}), { warning: WARNINGS.get('abort') }),
    power !== 'power on' && command('Power on', 'power', () => ({ target: 'power on' })),
    power !== 'power off' && command('Power off', 'power', () => ({ target: 'power off' }), cut),
    power === 'power on' && command('Reboot', 'power', () => ({ target: 'rebooting' }), cut),
    fieldIn(node.data, 'maintenance')
      ? command('End maintenance', 'set_maintenance', () => ({ maintenance: false }))
      : command('Maintenance', 'set_maintenance', () => ({ maintenance: true, reason: reason.read() }), {
          fields: [reason],
          verb: 'Start',
        }),
    {
      label: 'Edit',
      form: {
        title: `Edit ${nameOf(node)}`,
        verb: 'Save',
        fields: settings,
        submit: () => saveSettings(node, settings),
      },
    },
    removal(node),
  ].filter((action): action is Action => Boolean(action));
}

function removal(node: Shown): Action {
  const warning =
    'Only the record of this node is removed, for good. The server is left as it is: if it is running it keeps running, and its disks are not erased.';
  const { form } = deletion(node, nodePath(node), IRONIC_HEADERS);
  return {
    label: 'Remove node',
    form: { ...form, title: `Remove ${nameOf(node)}?`, warning, verb: 'Remove' },
  };
}

export function enrolment(): Action {
  const settings = nodeSettings(undefined);
  // Ironic's API has no idempotency keys. The node's UUID serves as one.
  const submit = withOneKey(async (uuid): Promise<undefined> => {
    const node = { machine: 'ironic-node', id: uuid };
    await request('POST', '/v1/nodes', {
      body: { ...withSettings(settings), uuid },
      headers: IRONIC_HEADERS,
    }).catch(async (error: unknown) => {
      const isEnrolled =
        error instanceof ApiError &&
        error.status === 409 &&
        (await get(`/api${instancePath(node)}`).catch(() => false));
      if (!isEnrolled) throw error;
    });
    location.hash = instanceLink(node);
  });
  return {
    label: 'Enroll a node',
    form: { title: 'Enroll a node', verb: 'Enroll', fields: settings, submit },
  };
}
