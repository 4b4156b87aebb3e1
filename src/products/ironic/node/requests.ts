import type { z } from 'zod';
import { unsupportedText } from '../api/answers.js';
import { bootsByHttp, isFake, keyOf } from '../drivers/options.js';
import { faultOf } from '../drivers/validate.js';
import type { Site } from '../site.js';
import { type NodeData, type NodeStep, takeId } from './data.js';
import { isDeployedState } from './erasing.js';
import type { BmcRequest, BmcTask } from './operation.js';
import type {
  attachImagePayload,
  bootDevicePayload,
  bootModePayload,
  detachImagesPayload,
  indicatorPayload,
  powerPayload,
  secureBootPayload,
} from './payloads.js';
import { proceed, refuseMidStep } from './proceed.js';
import { keepingPower, POWER_OFF, POWER_ON } from './sequences.js';
import { phaseOf } from './states.js';

// Work on the BMC that leaves the provision state alone.

const MAX_REQUESTS = 8;
const KEPT_FAILURES = 2 * MAX_REQUESTS;

type StepWith<Schema extends z.ZodType> = NodeStep<z.output<Schema>>;

const onlyChangesPower = ({ tasks }: BmcRequest): boolean => tasks.every((task) => task.do === 'power');

/** Once the requests that are waiting have been carried out. */
function willBeOn({ requests, power_state }: NodeData): boolean {
  const last = requests.flatMap(({ tasks }) => tasks).findLast((task) => task.do === 'power');
  return last ? !last.target.endsWith('off') : power_state === 'power on';
}

/** Call `proceed` afterwards. */
export function addRequest(step: NodeStep, request: Omit<BmcRequest, 'id'>): number {
  const id = takeId(step);
  // It goes ahead of the operation, whose hook can only be looking at an agent's step.
  if (step.data.requests.length === 0) step.cancelHook();
  step.update({
    requests: [...step.data.requests, { ...request, tasks: keepingPower(step.data, request.tasks), id }],
  });
  return id;
}

/** Gives up on the matching requests. Call `proceed` afterwards. */
export function dropRequests(step: NodeStep, matches: (request: BmcRequest) => boolean, error: string): void {
  const { requests, failedRequests } = step.data;
  const dropped = requests.filter(matches);
  if (dropped.length === 0) return;
  if (dropped[0] === requests[0]) step.cancelHook();
  step.update({
    requests: requests.filter((request) => !dropped.includes(request)),
    failedRequests: [...failedRequests, ...dropped.map(({ id }) => ({ id, error }))].slice(-KEPT_FAILURES),
  });
}

export function failRequest(step: NodeStep, request: BmcRequest, cause: string): void {
  const error = `Failed to ${request.name}: ${cause}`;
  dropRequests(step, ({ id }) => id === request.id, error);
  if (!request.tidying) step.update({ last_error: error });
  step.noteError(error);
  proceed(step);
}

interface RequestCommands {
  readonly power: (step: StepWith<typeof powerPayload>) => void;
  readonly set_boot_device: (step: StepWith<typeof bootDevicePayload>) => void;
  readonly set_boot_mode: (step: StepWith<typeof bootModePayload>) => void;
  readonly set_secure_boot: (step: StepWith<typeof secureBootPayload>) => void;
  readonly set_indicator: (step: StepWith<typeof indicatorPayload>) => void;
  readonly inject_nmi: (step: NodeStep) => void;
  readonly attach_image: (step: StepWith<typeof attachImagePayload>) => void;
  readonly detach_images: (step: StepWith<typeof detachImagesPayload>) => void;
}

export function requestCommands(site: Site): RequestCommands {
  function admit(step: NodeStep, name: string): void {
    if (phaseOf(step.state) === 'busy')
      step.refuse(`Cannot ${name} while node ${step.id} is ${step.state}. Wait for that, or abort it.`, 409);
    const fault = faultOf(step.data, ['power'], site);
    if (fault) step.refuse(`Cannot ${name}: ${fault}`, 400);
  }

  function submit(step: NodeStep, name: string, tasks: readonly BmcTask[]): void {
    admit(step, name);
    if (step.data.requests.length >= MAX_REQUESTS)
      step.refuse(`Node ${step.id} already has ${MAX_REQUESTS} requests waiting for its BMC.`, 409);
    step.note(`Asked to ${name}`);
    step.reply({ request: addRequest(step, { name, tasks }) });
    proceed(step);
  }

  /** Firmware settings take effect at the next boot, so a running server is restarted, as Ironic does. */
  function changeFirmware(step: NodeStep, name: string, task: BmcTask, isSo: boolean): void {
    if (phaseOf(step.state) !== 'rest')
      step.refuse(`Cannot ${name} while node ${step.id} is in "${step.state}".`, 409);
    const restart = willBeOn(step.data) && !isSo ? [POWER_OFF, POWER_ON] : [];
    submit(step, name, [task, ...restart]);
  }

  function changeMedia(step: NodeStep, name: string, tasks: readonly BmcTask[]): void {
    const { data, id, state } = step;
    if (isFake(data)) step.refuse(unsupportedText(data.driver, 'virtual media'), 400);
    if (phaseOf(state) !== 'rest') step.refuse(`Cannot ${name} while node ${id} is in "${state}".`, 409);
    // One slot may take every kind of image, so none is safe to change.
    if (data.medium && !bootsByHttp(data) && isDeployedState(state))
      step.refuse(
        `Cannot ${name}: node ${id} runs from ${keyOf(data.medium)}, which is in its virtual media.`,
        400,
      );
    submit(step, name, tasks);
  }

  return {
    attach_image(step): void {
      const { device_type: device, image_url: url } = step.payload;
      changeMedia(step, `attach an image as ${device}`, [{ do: 'attach_image', device, url }]);
    },
    detach_images(step): void {
      const tasks = step.payload.device_types.map((device): BmcTask => ({ do: 'detach_image', device }));
      changeMedia(step, 'detach images', tasks);
    },
    power(step): void {
      const { target, timeout } = step.payload;
      // Cutting the power in the middle of a firmware update can ruin a server.
      if (step.state === 'cleaning' || step.state === 'clean wait')
        step.refuse(
          `The action "${target}" can not be performed on node "${step.id}" while it is in state "${step.state}".`,
          400,
        );
      refuseMidStep(step);
      if (step.data.disable_power_off && target.endsWith('off'))
        step.refuse(`Node ${step.id} has disable_power_off, so it can only be rebooted.`, 409);
      const off = {
        do: 'power',
        target: target.startsWith('soft') ? 'soft off' : 'off',
        timeout: timeout ?? undefined,
      } as const;
      const on = { ...off, target: 'on' } as const;
      dropRequests(step, onlyChangesPower, `It was replaced by "${target}"`);
      step.update({ last_error: null });
      const tasks = target === 'power on' ? [on] : target.endsWith('off') ? [off] : [off, on];
      submit(step, target.replace('rebooting', 'reboot'), tasks);
    },
    set_boot_device(step): void {
      const { boot_device: device, persistent } = step.payload;
      if (isFake(step.data) && device !== 'pxe')
        step.refuse(`The boot device of fake-hardware can only be pxe.`, 400);
      submit(step, `set the boot device to ${device}`, [{ do: 'set_boot', device, persistent }]);
    },
    set_boot_mode(step): void {
      const { target: mode } = step.payload;
      changeFirmware(
        step,
        `set the boot mode to ${mode}`,
        { do: 'set_boot', mode },
        step.data.boot_mode === mode,
      );
    },
    set_secure_boot(step): void {
      const { target: enabled } = step.payload;
      const name = `turn secure boot ${enabled ? 'on' : 'off'}`;
      changeFirmware(step, name, { do: 'set_secure_boot', enabled }, step.data.secure_boot === enabled);
    },
    set_indicator(step): void {
      submit(step, `set the indicator to ${step.payload.state}`, [{ do: 'set_indicator', ...step.payload }]);
    },
    inject_nmi(step): void {
      submit(step, 'send an NMI', [{ do: 'inject_nmi' }]);
    },
  };
}
