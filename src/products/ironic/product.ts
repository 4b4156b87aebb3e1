import type { Product } from '../../kit/index.js';
import { ironicApiFeature } from './api/feature.js';
import * as apiMachines from './api/machine-names.js';
import { provisioningFeature } from './feature.js';
import { SLOTS_MACHINE } from './fleet/slots.js';
import { NODE_MACHINE } from './node/data.js';

export const ironic: Product = {
  name: 'ironic',
  paths: /^\/v1(\/|$)/,
  machines: [NODE_MACHINE, ...Object.values(apiMachines)],
  howToDelete: 'Use DELETE /v1/nodes/{id}, and likewise for chassis, allocations and deploy templates.',
  bookkeeping: [SLOTS_MACHINE],
  features: [provisioningFeature, ironicApiFeature],
};
