// Logs through the SDK's context, through the app's logger, and through the host (an unhandled rejection).
import { app } from '@azure/functions';
import { createLogger } from '../../../dist/src/base/log.js';

app.http('http', {
  route: '{*path}',
  handler(_request, context) {
    context.log('An info from the context');
    context.warn('A warning from %s', 'the context');
    createLogger(process.env.STATEHOUSE_LOG_LEVEL).error('An error from the app');
    Promise.reject(new Error('forgotten'));
    return { status: 200 };
  },
});
