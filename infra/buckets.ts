import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption, HttpMethods, type IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct, IConstruct } from 'constructs';
import { MAX_EXPIRY_PERIODS } from '../contract/limits.ts';
import type { Settings } from '../contract/settings.ts';
import { acknowledgeNagRules } from './nag-rules.ts';

const INCOMPLETE_UPLOAD_DAYS = 14;
/** Objects are write-once and a purge deletes every version, so a noncurrent version results only from a mistake. */
const NONCURRENT_VERSION_DAYS = 30;

export interface BucketOptions {
  /** CORS origins that may use presigned URLs. */
  origins: string[];
  /** Set for the primary bucket: incomplete multipart uploads are kept this much longer. */
  uploadSeconds?: number;
  encryptionKey?: IKey;
  bucketName?: string;
  removalPolicy?: RemovalPolicy;
}

/** S3 ages an upload from its start, regardless of progress. Inputs upload while WAITING, results while PROCESSING. */
export function getMaxUploadSeconds({ orderExpirySeconds, kinds }: Settings): number {
  const jobSeconds = Object.values(kinds).map(({ processingSeconds }) => processingSeconds);
  return Math.max(MAX_EXPIRY_PERIODS * orderExpirySeconds, ...jobSeconds);
}

export function createBucket(scope: Construct, id: string, options: BucketOptions): Bucket {
  const { origins, uploadSeconds = 0, encryptionKey, bucketName, removalPolicy = RemovalPolicy.RETAIN } = options;
  const bucket = new Bucket(scope, id, {
    bucketName,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    versioned: true,
    removalPolicy,
    autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
    ...(encryptionKey
      ? { encryption: BucketEncryption.KMS, encryptionKey, bucketKeyEnabled: true }
      : { encryption: BucketEncryption.S3_MANAGED }),
    lifecycleRules: [
      {
        abortIncompleteMultipartUploadAfter: Duration.days(INCOMPLETE_UPLOAD_DAYS + Math.ceil(uploadSeconds / 86_400)),
        noncurrentVersionExpiration: Duration.days(NONCURRENT_VERSION_DAYS),
        expiredObjectDeleteMarker: true,
      },
    ],
    cors: [
      {
        allowedOrigins: [...new Set(origins)],
        allowedMethods: [...(uploadSeconds > 0 ? [HttpMethods.PUT] : []), HttpMethods.GET, HttpMethods.HEAD],
        allowedHeaders: ['*'],
        exposedHeaders: ['ETag', 'Content-Range', 'Content-Disposition'],
        maxAge: 3600,
      },
    ],
  });
  // By default the TLS-only policy would be deleted with the stack while the bucket is retained.
  bucket.policy?.applyRemovalPolicy(removalPolicy);
  acknowledgeNagRules(bucket, 'S1');
  return bucket;
}

/** The custom resource that empties the bucket on deletion, if it has one. */
export function listAutoDeleteResources(bucket?: IBucket): IConstruct[] {
  return bucket?.node.children.filter(({ node }) => node.id === 'AutoDeleteObjectsCustomResource') ?? [];
}
