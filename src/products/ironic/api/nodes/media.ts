import type { Hono } from 'hono';
import { z } from 'zod';
import { type ApiEnv, MASK, readBody, readQuery, type Services } from '../../../../kit/index.js';
import { isFake } from '../../drivers/options.js';
import { askBmc } from '../../management.js';
import { MEDIA_DEVICES } from '../../redfish/index.js';
import { answer, unsupported } from '../answers.js';
import { commaList, text } from '../values.js';
import { nodeInPath } from './lookup.js';
import { carryOut } from './management.js';

const device = text.toLowerCase().pipe(z.enum(MEDIA_DEVICES, `must be ${MEDIA_DEVICES.join(', ')}`));

const attachBody = z.strictObject({
  device_type: device,
  image_url: text
    .trim()
    .max(4096)
    .regex(/^(https?|nfs|cifs|smb):\/\/\S+$/i, 'must be an http, https, nfs or cifs URL'),
  image_download_source: z.literal('http', 'can only be http: the BMC fetches the image itself').nullish(),
});

const detachQuery = z.strictObject({ device_types: commaList.pipe(z.array(device).min(1)).optional() });

/** Images that an operator attaches to a server, such as Metal3's data images. */
export function addMediaRoutes(app: Hono<ApiEnv>, services: Services): void {
  const path = '/v1/nodes/:node/vmedia';
  app.get(path, async (c) => {
    const { data } = await nodeInPath(c, services);
    if (isFake(data)) throw unsupported(data.driver, 'virtual media');
    const slots = await askBmc(services, data, (bmc) => bmc.readMedia());
    // The address of boot media holds the key to the agent's token.
    const isBuilt = (image: string | null): boolean => /\/boot-[\da-f]{12}\.iso/.test(image ?? '');
    return answer(
      c,
      200,
      slots.map((slot) => (isBuilt(slot.image) ? { ...slot, image: MASK } : slot)),
    );
  });
  app.post(path, (c) => {
    const { device_type, image_url } = readBody(c, attachBody);
    return carryOut(c, services, 'attach_image', { device_type, image_url });
  });
  app.delete(path, (c) => carryOut(c, services, 'detach_images', readQuery(c, detachQuery)));
}
