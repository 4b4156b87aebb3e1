import { AzureDeveloperCliCredential } from '@azure/identity';
import { z } from 'zod';
import { awaitRoles } from './await-roles.js';

// azd runs this before each upload, with the template's outputs in the environment.

const RESOURCE_MANAGER = 'https://management.azure.com';
const env = z
  .object({ STATEHOUSE_URL: z.url(), AZURE_FUNCTION_APP_ID: z.string().startsWith('/') })
  .parse(process.env);
const credential = new AzureDeveloperCliCredential();

await awaitRoles({
  appUrl: env.STATEHOUSE_URL,
  resourceUrl: RESOURCE_MANAGER + env.AZURE_FUNCTION_APP_ID,
  pauseMs: 20_000,
  token: async () => (await credential.getToken(`${RESOURCE_MANAGER}/.default`)).token,
  say: console.log,
});
