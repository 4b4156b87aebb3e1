import type { Instance, Instances, Services } from '../../../kit/index.js';
import { NODE_MACHINE, type NodeData } from './data.js';

export type NodeInstance = Instance<string, NodeData>;

export function nodesIn(services: Services): Instances<string, NodeData> {
  return services.instances(NODE_MACHINE);
}
