import type { Feature } from '../../kit/index.js';
import { AGENT_ACCESS, agentRoutes } from './agent/routes.js';
import { powerSyncSchedule } from './fleet/power-sync.js';
import { slotsMachine } from './fleet/slots.js';
import { nodeMachine } from './node/machine.js';
import { readProvisioningSettings } from './settings.js';
import { workHook } from './work/hook.js';

export const provisioningFeature: Feature = {
  machines(services) {
    const settings = readProvisioningSettings(services.env);
    return [
      nodeMachine({ settings, addresses: services.outbound }, workHook(services)),
      slotsMachine(settings),
    ];
  },
  routes: (services) => agentRoutes(services, readProvisioningSettings(services.env)),
  access: AGENT_ACCESS,
  dashboard: {
    script: new URL('./dashboard/nodes.js', import.meta.url),
    styles: new URL('./dashboard/nodes.css', import.meta.url),
  },
  schedules: [powerSyncSchedule()],
};
