import type { Feature } from '../../kit/feature.js';
import { backupRoutes } from './routes.js';

export const backupFeature: Feature = { api: backupRoutes };
