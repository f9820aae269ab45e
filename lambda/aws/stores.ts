import type { AwsCredentialIdentity } from '@smithy/types';
import type { ReplicaSettings } from '../../contract/settings.ts';
import { environmentNames, optionalEnvironmentNames } from '../../contract/topology.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import { type AwsContext, buildClientConfig, requireEnv } from './context.ts';
import { createStore, type Store, type StoreConfig } from './store.ts';

/** Short enough that corrected keys close the breaker without a deployment. */
const SECRET_TTL_MS = 60_000;

function buildS3Config(aws: AwsContext): Omit<StoreConfig, 'name' | 'bucket'> {
  const { region, endpoint, credentials } = buildClientConfig(aws, 's3');
  return {
    region,
    endpoint,
    publicEndpoint: aws.env[optionalEnvironmentNames.publicS3Endpoint],
    forcePathStyle: endpoint !== undefined,
    credentials: async () => credentials,
  };
}

function createExternalCredentials(aws: AwsContext): () => Promise<AwsCredentialIdentity> {
  const secretId = aws.env[optionalEnvironmentNames.replicaSecret];
  const load = async (): Promise<AwsCredentialIdentity> => {
    const keys = secretId
      ? await (await import('./secret.ts')).readStoreKeys(aws, secretId)
      : {
          accessKeyId: requireEnv(aws.env, optionalEnvironmentNames.replicaAccessKeyId),
          secretAccessKey: requireEnv(aws.env, optionalEnvironmentNames.replicaSecretAccessKey),
        };
    // The SDK caches credentials indefinitely unless they expire within five minutes.
    return { ...keys, expiration: new Date(Date.now() + 2 * SECRET_TTL_MS) };
  };
  return memoizeAsync(aws.clock, load, SECRET_TTL_MS);
}

export function createPrimaryStore(aws: AwsContext): Store {
  return createStore(aws, {
    ...buildS3Config(aws),
    name: 'primary',
    bucket: requireEnv(aws.env, environmentNames.bucket),
  });
}

export function createReplicaStore(aws: AwsContext, { endpoint, forcePathStyle = true }: ReplicaSettings): Store {
  return createStore(aws, {
    ...(endpoint
      ? { endpoint, forcePathStyle, credentials: createExternalCredentials(aws), isExternal: true }
      : buildS3Config(aws)),
    name: 'replica',
    bucket: requireEnv(aws.env, environmentNames.replicaBucket),
    region: requireEnv(aws.env, environmentNames.replicaRegion),
    // SDK retries would add load while the store is throttling.
    maxAttempts: 1,
  });
}
