import type { Hono } from 'hono';
import { z } from 'zod';
import {
  type ApiContext,
  type ApiEnv,
  callerOf,
  quote,
  readBody,
  type Services,
} from '../../../../kit/index.js';
import { commandAndWait, readBootDevice, readIndicator } from '../../management.js';
import { indicatorPayload } from '../../node/payloads.js';
import { answer, invalid } from '../answers.js';
import { flag, orDefault, text } from '../values.js';
import { links, viewerOf } from '../views.js';
import { nodeInPath } from './lookup.js';

/** The one indicator that Redfish servers have in common. */
const INDICATOR = 'led@system';

const bootDeviceBody = z.strictObject({ boot_device: text, persistent: orDefault(flag, false) });

/** Answers only once the BMC has done it. */
export async function carryOut(
  c: ApiContext,
  services: Services,
  name: string,
  data: unknown,
): Promise<Response> {
  await commandAndWait(services, (await nodeInPath(c, services)).id, { name, data }, callerOf(c));
  return answer(c, 204);
}

export function addManagementRoutes(app: Hono<ApiEnv>, services: Services): void {
  const path = '/v1/nodes/:node/management';

  app.get(`${path}/boot_device`, async (c) => {
    const { boot_device, persistent } = await readBootDevice(services, await nodeInPath(c, services));
    return answer(c, 200, { boot_device, persistent });
  });
  app.get(`${path}/boot_device/supported`, async (c) => {
    const { supported } = await readBootDevice(services, await nodeInPath(c, services));
    return answer(c, 200, { supported_boot_devices: supported });
  });
  app.put(`${path}/boot_device`, (c) =>
    carryOut(c, services, 'set_boot_device', readBody(c, bootDeviceBody)),
  );
  app.put(`${path}/inject_nmi`, (c) => carryOut(c, services, 'inject_nmi', {}));

  app.get(`${path}/indicators`, async (c) => {
    const node = await nodeInPath(c, services);
    const indicator = {
      name: INDICATOR,
      component: 'system',
      readonly: false,
      states: indicatorPayload.shape.state.options,
      links: links(viewerOf(c, services), `nodes/${node.id}/management/indicators/${INDICATOR}`),
    };
    return answer(c, 200, { indicators: [indicator] });
  });
  app.get(`${path}/indicators/:indicator`, async (c) => {
    checkIndicator(c);
    return answer(c, 200, {
      state: (await readIndicator(services, await nodeInPath(c, services))) ?? 'unknown',
    });
  });
  app.put(`${path}/indicators/:indicator`, (c) => {
    checkIndicator(c);
    return carryOut(c, services, 'set_indicator', readBody(c, indicatorPayload));
  });
}

function checkIndicator(c: ApiContext): void {
  const name = c.req.param('indicator') ?? '';
  if (name !== INDICATOR)
    throw invalid(`There is no indicator ${quote(name)}. The only one is ${INDICATOR}.`);
}
