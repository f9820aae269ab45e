import type { AwsCredentialIdentity, MiddlewareStack } from '@smithy/types';
import type { Clock } from '../lib/clock.ts';

export type Environment = Record<string, string | undefined>;
export type Service = 'dynamodb' | 'sqs' | 's3' | 'secrets_manager';
export type Instrument = (client: { middlewareStack: MiddlewareStack<never, never> }, service: Service) => void;

export interface AwsContext {
  env: Environment;
  clock: Clock;
  instrument?: Instrument;
}

export interface ClientConfig {
  region: string;
  endpoint?: string;
  credentials: AwsCredentialIdentity;
  requestHandler: { requestTimeout: number; throwOnRequestTimeout: true };
  cacheMiddleware: true;
}

export function requireEnv(env: Environment, name: string): string {
  const value = env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}

/** Lambda puts its role's keys in the environment, so the SDK's credential chain need not be loaded. */
export function buildClientConfig({ env }: AwsContext, service: Service): ClientConfig {
  return {
    region: requireEnv(env, 'AWS_REGION'),
    endpoint: env[`AWS_ENDPOINT_URL_${service.toUpperCase()}`] ?? env.AWS_ENDPOINT_URL,
    credentials: {
      accessKeyId: requireEnv(env, 'AWS_ACCESS_KEY_ID'),
      secretAccessKey: requireEnv(env, 'AWS_SECRET_ACCESS_KEY'),
      sessionToken: env.AWS_SESSION_TOKEN,
    },
    // By default the SDK has no request timeout.
    requestHandler: { requestTimeout: 10_000, throwOnRequestTimeout: true },
    // Otherwise the SDK sorts its middleware on every call, which takes a quarter of the call's CPU time.
    cacheMiddleware: true,
  };
}

export function instrumentClient<Client extends { middlewareStack: unknown }>(
  aws: AwsContext,
  service: Service,
  client: Client,
): Client {
  aws.instrument?.(client as Parameters<Instrument>[0], service);
  return client;
}
