// biome-ignore lint/style/noRestrictedImports: only the Lambda entry point loads this module, and lazily.
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';

const REQUEST_TIMEOUT_MS = 5000;

const client = new SecretsManagerClient({
  requestHandler: { requestTimeout: REQUEST_TIMEOUT_MS, throwOnRequestTimeout: true },
});

export async function readKeySecret(secretId: string): Promise<string> {
  const { SecretString } = await client.send(new GetSecretValueCommand({ SecretId: secretId }));
  if (!SecretString) throw new Error(`The secret ${secretId} has no SecretString; expected a worker key`);
  return SecretString;
}
