import type { AwsCredentialIdentity } from '@smithy/types';
import type { StoreName } from '../../contract/types/orders.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { digestValues } from '../lib/digest.ts';
import { TimeoutError } from '../lib/errors.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import { type AwsContext, instrumentClient } from './context.ts';
import { isConnectionReset } from './errors.ts';
import { createPresigner, type Presigner } from './presign.ts';
import { assertValidResponse } from './responses.ts';
import type { commands } from './s3-client.ts';

export type Operation = keyof typeof commands;
type OperationCommand<Name extends Operation> = InstanceType<(typeof commands)[Name]>;
export type OperationInput<Name extends Operation> = Omit<OperationCommand<Name>['input'], 'Bucket'>;
export type OperationOutput<Name extends Operation> = Awaited<
  ReturnType<ReturnType<OperationCommand<Name>['resolveMiddleware']>>
>['output'];

/** One bucket on Amazon S3 or an S3-compatible store. */
export interface Store extends Presigner {
  name: StoreName;
  bucket: string;
  /** Changes with the bucket, and with the endpoint of an external store. */
  id: string;
  /** Not the S3 service that holds the primary. */
  isExternal: boolean;
  /** Resolves only if the response carries what the operation must return. */
  send<Name extends Operation>(
    operation: Name,
    input: OperationInput<Name>,
    timeoutMs?: number,
  ): Promise<OperationOutput<Name>>;
}

export interface StoreConfig {
  name: StoreName;
  bucket: string;
  region: string;
  endpoint?: string;
  /** Where callers reach the store, if that is not `endpoint`. */
  publicEndpoint?: string;
  forcePathStyle: boolean;
  credentials: () => Promise<AwsCredentialIdentity>;
  maxAttempts?: number;
  isExternal?: boolean;
}

export const STORE_TIMEOUT_MS = 15_000;

const MIN_BYTES_PER_MS = 256;
/** Servers close idle connections after about 5 s, and a frozen sandbox does not notice. */
const MAX_SOCKET_IDLE_MS = 4000;

export const getTransferTimeout = (sizeBytes: number): number => STORE_TIMEOUT_MS + sizeBytes / MIN_BYTES_PER_MS;

export function createStore(aws: AwsContext, config: StoreConfig): Store {
  const { name, bucket, region, endpoint, forcePathStyle, credentials, maxAttempts, isExternal = false } = config;
  const connect = memoizeAsync(aws.clock, async () => {
    const sdk = await import('./s3-client.ts');
    const connection = sdk.connectToS3({ region, endpoint, forcePathStyle, credentials, maxAttempts }, isExternal);
    instrumentClient(aws, 's3', connection.client);
    return { sdk, ...connection };
  });
  let lastUsedAt = aws.clock.now();

  async function send<Name extends Operation>(
    operation: Name,
    input: OperationInput<Name>,
    timeoutMs: number = STORE_TIMEOUT_MS,
  ): Promise<OperationOutput<Name>> {
    const { sdk, client, closeIdleSockets } = await connect();
    if (aws.clock.now() - lastUsedAt > MAX_SOCKET_IDLE_MS) closeIdleSockets();
    lastUsedAt = aws.clock.now();
    // TypeScript cannot pair a command with its input across the union; the signature above does.
    const Command = sdk.commands[operation] as new (input: object) => object;
    const abortSignal = AbortSignal.timeout(Math.ceil(timeoutMs));
    const sendOnce = (): Promise<OperationOutput<Name>> =>
      client.send(new Command({ ...input, Bucket: bucket }) as never, { abortSignal }) as Promise<
        OperationOutput<Name>
      >;

    const output = await sendOnce()
      .catch((error: unknown) => {
        // A dead pooled socket says nothing about the store, so it gets one retry even where the SDK's are off.
        if (maxAttempts !== 1 || !isConnectionReset(error)) throw error;
        closeIdleSockets();
        return sendOnce();
      })
      .catch((cause: unknown) => {
        if (!abortSignal.aborted) throw cause;
        const seconds = Math.round(timeoutMs / SECOND_MS);
        throw new TimeoutError(`The ${name} store did not respond within ${seconds} s.`, { cause });
      });
    assertValidResponse(name, operation, output);
    return output;
  }

  const location = isExternal && endpoint ? new URL(endpoint).href.replace(/\/$/, '') : 's3';
  const id = digestValues(location, bucket).slice(0, 12);
  return { name, bucket, id, isExternal, send, ...createPresigner(config, aws.clock) };
}
