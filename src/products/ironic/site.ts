import type { Outbound, Services } from '../../kit/index.js';
import { type ProvisioningSettings, readProvisioningSettings } from './settings.js';

/** What the node's pure code needs to know of the service around it. */
export interface Site {
  readonly settings: ProvisioningSettings;
  readonly addresses: Pick<Outbound, 'refusal'>;
  /** The service listens on loopback only, and has no credentials. */
  readonly localUse: boolean;
}

const sites = new WeakMap<Services, Site>();

/** Throws if a setting is bad. */
export function siteOf(services: Services): Site {
  const site = sites.get(services) ?? {
    settings: readProvisioningSettings(services.env),
    addresses: services.outbound,
    localUse: services.settings.localUse,
  };
  if (site.settings.mediaUrl && services.files.link)
    throw new Error(
      'Bad settings. STATEHOUSE_MEDIA_URL has no use here, where BMCs fetch boot media from Blob storage.',
    );
  sites.set(services, site);
  return site;
}
