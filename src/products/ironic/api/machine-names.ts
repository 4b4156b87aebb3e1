/** The names of the machines behind the API, apart from their definitions so that these can refer to each other. */
export const PORTS = 'ironic-port';
export const PORTGROUPS = 'ironic-portgroup';
export const CHASSIS = 'ironic-chassis';
export const ALLOCATIONS = 'ironic-allocation';
export const DEPLOY_TEMPLATES = 'ironic-deploy-template';
export const VOLUME_CONNECTORS = 'ironic-volume-connector';
export const VOLUME_TARGETS = 'ironic-volume-target';
