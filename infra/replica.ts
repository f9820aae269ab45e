import { PhysicalName, Stack, type StackProps, Token } from 'aws-cdk-lib';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import type { ReplicaSettings } from '../contract/settings.ts';
import { createBucket } from './buckets.ts';
import type { TollgateProps } from './props.ts';
import { validateRemovalPolicy } from './validate-props.ts';

export interface Replica {
  bucketName: string;
  region: string;
  /** Undefined for a store outside AWS. */
  bucket?: IBucket;
}

export function findOrCreateReplica(
  scope: Construct,
  props: TollgateProps,
  { endpoint, bucket: bucketName, region }: ReplicaSettings,
  origins: string[],
): Replica {
  if (endpoint && bucketName) return { bucketName, region: region ?? Stack.of(scope).region };
  const bucket =
    props.replicaBucket ??
    (bucketName
      ? Bucket.fromBucketName(scope, 'ExistingReplica', bucketName)
      : createBucket(scope, 'Replica', {
          origins,
          encryptionKey: props.encryptionKey,
          removalPolicy: props.removalPolicy,
        }));
  // An imported bucket reports the importing stack's region unless it was imported with its own.
  return { bucket, bucketName: bucket.bucketName, region: region ?? bucket.env.region };
}

export interface TollgateReplicaStackProps extends StackProps, Pick<TollgateProps, 'removalPolicy'> {}

/**
 * A replica bucket in another region. Both stacks need an `env` with account and region.
 *
 * @example
 * const replica = new TollgateReplicaStack(app, 'Replica', { env: { account, region: 'us-west-2' } });
 * new Tollgate(stack, 'Uploads', { replicaBucket: replica.bucket });
 */
export class TollgateReplicaStack extends Stack {
  readonly bucket: IBucket;

  constructor(scope: Construct, id: string, { removalPolicy, ...stackProps }: TollgateReplicaStackProps) {
    super(scope, id, stackProps);
    validateRemovalPolicy(removalPolicy);
    if (Token.isUnresolved(this.account) || Token.isUnresolved(this.region)) {
      throw new Error(`${id} requires env.account and env.region, from which the bucket name is derived.`);
    }
    this.bucket = createBucket(this, 'Replica', {
      // A name generated at synthesis can be referenced across regions without a custom resource.
      bucketName: PhysicalName.GENERATE_IF_NEEDED,
      // The console's origin does not exist yet when this stack deploys. A read still needs a signed URL.
      origins: ['*'],
      removalPolicy,
    });
  }
}
