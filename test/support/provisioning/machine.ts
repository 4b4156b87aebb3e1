import { done } from '../../../src/core/index.js';
import { nodeMachine } from '../../../src/products/ironic/node/machine.js';
import { readProvisioningSettings } from '../../../src/products/ironic/settings.js';

/** The node's machine without a service around it. The test plays its hook. */
export const machineWith = (env: Record<string, string>) =>
  nodeMachine(
    { settings: readProvisioningSettings(env), addresses: { refusal: () => undefined }, localUse: true },
    () => done(),
  );

export const machine = machineWith({});
