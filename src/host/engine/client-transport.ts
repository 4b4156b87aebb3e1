import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type { ClientEndpoint } from './client-endpoint.js';

/** Never connected to: `.invalid` cannot resolve, and calls to it are answered in this process. */
const BASE_URL = 'http://embedded-engine.invalid/durabletask/';

const TOKEN_HEADER = 'x-ms-continuation-token';

/** What a `durableClient` input receives. */
export const CLIENT_BINDING = JSON.stringify({
  taskHubName: 'statehouse',
  creationUrls: {},
  managementUrls: {},
  rpcBaseUrl: BASE_URL,
});

interface RequestConfig {
  method: string;
  url?: string;
  params?: unknown;
  data?: string;
  headers: { get(name: string): string | undefined };
}

interface Axios {
  defaults: { adapter: unknown };
  create(defaults: unknown): { post(url: string, data?: string, config?: unknown): Promise<unknown> };
  getAdapter(adapter: unknown, config: RequestConfig): (config: RequestConfig) => Promise<unknown>;
  getUri(config: RequestConfig): string;
}

/**
 * Answers the SDK's client calls in this process. Microsoft's engine takes them on a loopback port
 * with no authentication, which here would let any local program signal any entity.
 */
export function answerClientCalls(entry: string, endpoint: ClientEndpoint): void {
  const paths = [dirname(entry), import.meta.dirname];
  const sdk = createRequire(entry).resolve('durable-functions', { paths });
  const axios: Axios = createRequire(sdk)('axios');
  const network = axios.defaults.adapter;
  axios.defaults.adapter = async (config: RequestConfig): Promise<unknown> => {
    if (!config.url?.startsWith(BASE_URL)) return axios.getAdapter(network, config)(config);
    const { status, body, continuationToken } = await endpoint({
      method: config.method.toUpperCase(),
      path: (config.params ? axios.getUri(config) : config.url).slice(BASE_URL.length),
      body: config.data,
      continuationToken: config.headers.get(TOKEN_HEADER),
    });
    const headers = continuationToken ? { [TOKEN_HEADER]: continuationToken } : {};
    return { status, statusText: '', data: body ?? '', headers, config };
  };

  // Every event is a POST, and axios takes longer to prepare one than the engine takes to store it.
  const { create } = axios;
  axios.create = (defaults) => {
    const instance = create(defaults);
    const { post } = instance;
    instance.post = async (url, data, config) => {
      if (!url.startsWith(BASE_URL)) return post(url, data, config);
      const { status, body } = await endpoint({
        method: 'POST',
        path: url.slice(BASE_URL.length),
        body: data,
      });
      return { status, data: body ? JSON.parse(body) : '', headers: {} };
    };
    return instance;
  };
}
