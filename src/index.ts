export { z } from 'zod';
export { type Duration, formatDuration, parseDuration } from './base/duration.js';
export type { Fault } from './base/faults.js';
export * from './core/index.js';
export type { WebhookCall } from './definitions/webhooks/request.js';
export { verifyWebhook } from './definitions/webhooks/verify.js';
export { type WebhookOptions, webhook } from './definitions/webhooks/webhook.js';
export * from './diagrams/index.js';
