import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { AwsCredentialIdentity } from '@smithy/types';
import { type AwsContext, buildClientConfig, instrumentClient } from './context.ts';

const clients = new WeakMap<AwsContext, SecretsManagerClient>();

function getClient(aws: AwsContext): SecretsManagerClient {
  const client =
    clients.get(aws) ??
    instrumentClient(aws, 'secrets_manager', new SecretsManagerClient(buildClientConfig(aws, 'secrets_manager')));
  clients.set(aws, client);
  return client;
}

export async function readSecret(aws: AwsContext, secretId: string): Promise<string> {
  const { SecretString = '' } = await getClient(aws).send(new GetSecretValueCommand({ SecretId: secretId }));
  return SecretString;
}

export async function readStoreKeys(aws: AwsContext, secretId: string): Promise<AwsCredentialIdentity> {
  const json = await readSecret(aws, secretId);
  try {
    const { accessKeyId, secretAccessKey } = JSON.parse(json);
    return { accessKeyId: accessKeyId.trim(), secretAccessKey: secretAccessKey.trim() };
  } catch {
    // The cause is dropped because a parser's message quotes its input.
    throw new Error('The replica\'s secret must be JSON with "accessKeyId" and "secretAccessKey".');
  }
}
