import type { Feature } from '../../kit/index.js';
import { AGENT_ACCESS, agentRoutes } from './agent/routes.js';
import { MEDIA_ACCESS, mediaRoutes } from './boot/routes.js';
import { powerSyncSchedule } from './fleet/power-sync.js';
import { slotsMachine } from './fleet/slots.js';
import { dropUnusedFiles } from './kept-files.js';
import { nodeMachine } from './node/machine.js';
import { auditServers } from './servers/audit.js';
import { siteOf } from './site.js';
import { workHook } from './work/hook.js';

export const provisioningFeature: Feature = {
  machines(services) {
    const site = siteOf(services);
    return [nodeMachine(site, workHook(services)), slotsMachine(site.settings)];
  },
  routes: (services) => agentRoutes(services, siteOf(services).settings).route('/', mediaRoutes(services)),
  access: [...AGENT_ACCESS, MEDIA_ACCESS],
  dashboard: {
    script: new URL('./dashboard/nodes.js', import.meta.url),
    styles: new URL('./dashboard/nodes.css', import.meta.url),
  },
  schedules: [
    powerSyncSchedule(),
    {
      name: 'ironic-audit',
      cron: '40 */10 * * * *',
      setting: 'STATEHOUSE_AUDIT_SCHEDULE',
      run: auditServers,
    },
    {
      name: 'ironic-files',
      cron: '50 * * * * *',
      setting: 'STATEHOUSE_FILES_SCHEDULE',
      run: dropUnusedFiles,
    },
  ],
};
