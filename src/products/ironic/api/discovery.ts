import type { Hono } from 'hono';
import type { ApiContext, ApiEnv, Services } from '../../../kit/index.js';
import { answer } from './answers.js';
import { nodeInPath } from './nodes/lookup.js';
import type { Json } from './values.js';
import { FIELDS_SINCE, NEWEST, OLDEST } from './versions.js';
import { baseOf, links, type Viewer, viewerOf } from './views.js';

const RESOURCES_SINCE = {
  chassis: OLDEST,
  nodes: OLDEST,
  ports: OLDEST,
  drivers: OLDEST,
  ...FIELDS_SINCE.index,
};

export function addDiscoveryRoutes(app: Hono<ApiEnv>, services: Services): void {
  app.get('/', (c) => {
    const version = versionDocument(baseOf(c, services));
    return c.json({
      name: 'OpenStack Ironic API',
      description: "Statehouse, serving Ironic's API for provisioning bare metal machines.",
      default_version: version,
      versions: [version],
    });
  });
  app.get('/v1', (c) => answer(c, 200, index(viewerOf(c, services))));

  const volume = (c: ApiContext, path: string): Response => {
    const viewer = viewerOf(c, services);
    return answer(c, 200, {
      links: links(viewer, path),
      connectors: links(viewer, `${path}connectors`),
      targets: links(viewer, `${path}targets`),
    });
  };
  app.get('/v1/volume', (c) => volume(c, 'volume/'));
  app.get('/v1/nodes/:node/volume', async (c) =>
    volume(c, `nodes/${(await nodeInPath(c, services)).id}/volume/`),
  );
}

function versionDocument(base: string): Json {
  return {
    id: 'v1',
    links: [{ href: `${base}/v1/`, rel: 'self' }],
    status: 'CURRENT',
    min_version: `1.${OLDEST}`,
    version: `1.${NEWEST}`,
  };
}

function index(viewer: Viewer): Json {
  const resources = Object.entries(RESOURCES_SINCE).filter(([, since]) => since <= viewer.version);
  return {
    id: 'v1',
    links: [
      { href: `${viewer.base}/v1/`, rel: 'self' },
      { href: 'https://docs.openstack.org/api-ref/baremetal/', rel: 'describedby', type: 'text/html' },
    ],
    media_types: { base: 'application/json', type: 'application/vnd.openstack.ironic.v1+json' },
    version: versionDocument(viewer.base),
    ...Object.fromEntries(resources.map(([name]) => [name, links(viewer, `${name}/`)])),
  };
}
