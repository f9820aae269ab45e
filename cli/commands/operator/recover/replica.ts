import { GetObjectCommand, HeadObjectCommand, S3Client, type S3ClientConfig } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { DEFAULT_STALL_MS } from '../../../../client/http.ts';
import type { Digests } from '../../../../client/node/download/checksums.ts';
import { optionalEnvironmentNames } from '../../../../contract/topology.ts';
import { readDevFile } from '../../../connection.ts';
import { CliError, exitCodes } from '../../../errors.ts';
import { type ListedObject, listObjects } from './list-objects.ts';

export interface ReplicaFlags {
  bucket?: string;
  endpoint?: string;
  region?: string;
}

export interface ReplicaReader {
  /** Yields one page of objects at a time. */
  listObjects(prefix: string): AsyncGenerator<ListedObject[]>;
  readText(key: string): Promise<string>;
  /** The whole-object checksums that the store keeps for `key`. */
  readChecksums(key: string): Promise<Omit<Digests, 'size'>>;
  presignUrl(key: string): Promise<string>;
}

type BucketConfig = S3ClientConfig & { bucket: string };

const { replicaAccessKeyId: KEY_ID_VARIABLE, replicaSecretAccessKey: SECRET_VARIABLE } = optionalEnvironmentNames;

function getLocalBucketConfig({ endpoint, region }: ReplicaFlags): BucketConfig {
  // Any setting that refers to a deployment disables the fallback to the local stack.
  const aws = endpoint || region || process.env.TOLLGATE_URL ? undefined : readDevFile()?.aws;
  if (!aws) {
    const advice = 'Pass --bucket, with --endpoint for a store other than S3.';
    throw new CliError('No replica bucket is configured.', advice, exitCodes.usage);
  }
  const credentials = { accessKeyId: aws.accessKeyId, secretAccessKey: aws.secretAccessKey };
  return { bucket: aws.replicaBucket, endpoint: aws.s3, region: aws.region, credentials };
}

function getNamedBucketConfig(bucket: string, { endpoint, region }: ReplicaFlags): BucketConfig {
  const { [KEY_ID_VARIABLE]: accessKeyId, [SECRET_VARIABLE]: secretAccessKey } = process.env;
  if (Boolean(accessKeyId) !== Boolean(secretAccessKey)) {
    const advice = 'Set both, or neither to use your AWS credentials.';
    throw new CliError(`Only one of ${KEY_ID_VARIABLE} and ${SECRET_VARIABLE} is set.`, advice, exitCodes.usage);
  }
  const credentials = accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined;
  return { bucket, endpoint, region: region ?? process.env.AWS_REGION ?? 'us-east-1', credentials };
}

const getHttpStatus = (error: unknown): number =>
  (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 503;

/** A composite checksum, which is computed over the parts' checksums, cannot be compared with the file's. */
function toWholeObjectHex(base64: string | undefined, checksumType: string | undefined): string | undefined {
  if (!base64 || checksumType === 'COMPOSITE' || /-\d+$/.test(base64)) return undefined;
  return Buffer.from(base64, 'base64').toString('hex');
}

async function readChecksums(client: S3Client, Bucket: string, Key: string): Promise<Omit<Digests, 'size'>> {
  try {
    const head = await client.send(new HeadObjectCommand({ Bucket, Key, ChecksumMode: 'ENABLED' }));
    if (!head.ETag) throw new Error(`The response to HEAD ${Key} has no ETag.`);
    return {
      sha256: toWholeObjectHex(head.ChecksumSHA256, head.ChecksumType),
      crc32: toWholeObjectHex(head.ChecksumCRC32, head.ChecksumType),
      crc64nvme: toWholeObjectHex(head.ChecksumCRC64NVME, head.ChecksumType),
    };
  } catch (error) {
    // A store that rejects `ChecksumMode` keeps no checksums, and its files must still be recoverable.
    if ([400, 501].includes(getHttpStatus(error))) return {};
    throw toBucketError(Bucket, error);
  }
}

function toBucketError(bucket: string, error: unknown): CliError {
  const { name, message } = error as Error;
  const status = getHttpStatus(error);
  const text = `Bucket ${bucket} could not be read. ${name}: ${message}`;
  if (status === 403 || name === 'CredentialsProviderError') {
    return new CliError(
      text,
      `Set ${KEY_ID_VARIABLE} and ${SECRET_VARIABLE}, or AWS credentials, to keys that may list and read it.`,
      exitCodes.denied,
    );
  }
  const exitCode = status >= 300 && status < 500 ? exitCodes.usage : exitCodes.unreachable;
  return new CliError(text, 'Check --bucket, --endpoint and --region, then run the command again.', exitCode);
}

export function createReplicaReader(flags: ReplicaFlags): ReplicaReader {
  const { bucket: Bucket, ...config } = flags.bucket
    ? getNamedBucketConfig(flags.bucket, flags)
    : getLocalBucketConfig(flags);
  const agentOptions = { proxyEnv: flags.bucket ? process.env : undefined };
  const client = new S3Client({
    ...config,
    forcePathStyle: config.endpoint !== undefined,
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: {
      ...{ connectionTimeout: DEFAULT_STALL_MS, socketTimeout: DEFAULT_STALL_MS },
      ...{ httpAgent: agentOptions, httpsAgent: agentOptions },
    },
  });
  return {
    async *listObjects(Prefix) {
      try {
        yield* listObjects(client, Bucket, Prefix);
      } catch (error) {
        throw toBucketError(Bucket, error);
      }
    },
    readText: async (Key) => (await client.send(new GetObjectCommand({ Bucket, Key }))).Body?.transformToString() ?? '',
    readChecksums: (key) => readChecksums(client, Bucket, key),
    presignUrl: (Key) => getSignedUrl(client, new GetObjectCommand({ Bucket, Key })),
  };
}
