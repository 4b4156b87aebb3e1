import { randomBytes } from 'node:crypto';
import sdk from '@azure/functions';
import { expect, test } from 'vitest';
import { assemble } from '../../src/app/application.js';
import { listFeatures } from '../../src/app/features.js';
import { answer } from '../../src/app/http/http-trigger.js';
import { MemoryStore } from '../simulation/memory-store.js';

const env = {
  STATEHOUSE_CREDENTIALS: 'a:operator:right',
  STATEHOUSE_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
};
const { http } = await assemble(env, { features: listFeatures({}), store: new MemoryStore() });

test.each([
  ['wrong', 2, 401, false],
  ['right', 100_000_000, 413, false],
  ['right', 2, 400, true],
])(
  'with the token %s and %d bytes announced, the answer is %d, and the body is read: %s',
  async (token, length, status, isRead) => {
    const headers = { authorization: `Bearer ${token}`, 'content-length': String(length) };
    const request = new sdk.HttpRequest({
      method: 'PUT',
      url: 'http://localhost/api/machines/a',
      headers,
      body: { string: '{}' },
    });
    expect([(await answer(http, request)).status, request.bodyUsed]).toEqual([status, isRead]);
  },
);
