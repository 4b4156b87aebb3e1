import type { ManagedIdentityCredential } from '@azure/identity';

/** The SDK is slow to load, and a connection string needs none of it. */
export async function managedIdentity(clientId: string | undefined): Promise<ManagedIdentityCredential> {
  const sdk = await import('@azure/identity');
  return new sdk.ManagedIdentityCredential(clientId ? { clientId } : {});
}
