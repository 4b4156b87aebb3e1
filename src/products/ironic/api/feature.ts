import { Hono } from 'hono';
import type { ApiEnv, Feature, Services } from '../../../kit/index.js';
import { addLogRoutes, LOGS_ACCESS } from '../agent/logs.js';
import { addImportRoutes } from '../import/routes.js';
import { NODE_MACHINE } from '../node/data.js';
import { dropOrphanedNodeRecords } from '../node-records.js';
import { addAbsentRoutes } from './absent.js';
import { allocationMachine } from './allocations/machine.js';
import { AllocationRoutes } from './allocations/routes.js';
import { BOOKMARKED, ironicErrors } from './answers.js';
import { addConductorRoutes } from './conductors.js';
import { addDiscoveryRoutes } from './discovery.js';
import { addDriverRoutes } from './drivers.js';
import { gateRoutes } from './negotiation.js';
import { addAttachmentRoutes } from './nodes/attachments.js';
import { addHardwareRoutes } from './nodes/hardware.js';
import { addHistoryRoutes } from './nodes/history.js';
import { addManagementRoutes } from './nodes/management.js';
import { addMediaRoutes } from './nodes/media.js';
import { addNodeRoutes } from './nodes/routes.js';
import { addStateRoutes } from './nodes/states.js';
import { addVendorRoutes } from './nodes/vendor.js';
import { chassisKind } from './records/chassis.js';
import { deployTemplateKind } from './records/deploy-templates.js';
import { type RecordKind, recordMachine } from './records/kind.js';
import { KINDS_OF_A_NODE, sweepOrphans } from './records/orphans.js';
import { RecordRoutes } from './records/routes.js';
import { publicUrlOf } from './views.js';

const RECORD_KINDS = [...KINDS_OF_A_NODE, chassisKind, deployTemplateKind] as readonly RecordKind[];

/** Ports, allocations and the rest exist for the nodes, so whoever may reach those may reach these. */
const WHOLE_API = { path: new RegExp(`^/(v1|${BOOKMARKED.join('|')})(/|$)`), machine: NODE_MACHINE };

export const ironicApiFeature: Feature = {
  machines: (services) => [...RECORD_KINDS.map(recordMachine), allocationMachine(services)],
  routes,
  // Clients and the agent read these before they send credentials.
  access: [{ method: 'GET', path: /^\/(v1)?$/, needs: 'anyone' }, LOGS_ACCESS, WHOLE_API],
  errorFormat: ironicErrors,
  schedules: [
    {
      name: 'ironic-orphans',
      cron: '0 17 * * * *',
      setting: 'STATEHOUSE_ORPHAN_SCHEDULE',
      async run(services): Promise<void> {
        await sweepOrphans(services);
        await dropOrphanedNodeRecords(services);
      },
    },
  ],
};

function routes(services: Services): Hono<ApiEnv> {
  // A bad setting should stop the start, not the first request.
  publicUrlOf(services);
  const app = new Hono<ApiEnv>({ strict: false });
  app.use('/v1/*', gateRoutes);
  addDiscoveryRoutes(app, services);
  addNodeRoutes(app, services);
  addStateRoutes(app, services);
  addManagementRoutes(app, services);
  addAttachmentRoutes(app, services);
  addHistoryRoutes(app, services);
  addHardwareRoutes(app, services);
  addMediaRoutes(app, services);
  addVendorRoutes(app, services);
  addAbsentRoutes(app);
  addLogRoutes(app, services);
  addDriverRoutes(app, services);
  addConductorRoutes(app, services);
  addImportRoutes(app, services);
  new AllocationRoutes(services).addTo(app);
  for (const kind of RECORD_KINDS) new RecordRoutes(services, kind).addTo(app);
  addBookmarks(app);
  return app;
}

function addBookmarks(app: Hono<ApiEnv>): void {
  for (const { method, path, handler } of [...app.routes])
    if (BOOKMARKED.includes(path.split('/')[2] ?? ''))
      app.on(method, path.slice('/v1'.length), gateRoutes, handler);
}
