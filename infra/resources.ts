import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Queues } from './queues.ts';
import type { Replica } from './replica.ts';

/** The resources that the functions access. */
export interface Resources {
  /** The `service` dimension of this deployment's metrics. */
  deployment: string;
  table: ITable;
  bucket: IBucket;
  replica: Replica;
  queues: Queues;
  adminKeySecret: ISecret;
  workerKeySecret: ISecret;
  replicaSecret?: ISecret;
  encryptionKey?: IKey;
}
