import { CreateTableCommand, type CreateTableInput, type KeySchemaElement } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand, PutBucketCorsCommand, PutBucketVersioningCommand } from '@aws-sdk/client-s3';
import { CreateQueueCommand, GetQueueAttributesCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { Settings } from '../../../contract/settings.ts';
import { indexes } from '../../../contract/table.ts';
import { type QueueName, queues } from '../../../contract/topology.ts';
import type { Services } from './services.ts';

export interface Names {
  deployment: string;
  table: string;
  bucket: string;
  replicaBucket: string;
}

export interface Queue {
  url: string;
  arn: string;
}

export type Queues = Record<QueueName, Queue & { deadLetters: Queue }>;

/** `directoryId` makes the names unique among stacks that share an external server. */
export function buildResourceNames(directoryId: string, { replica }: Settings): Names {
  const deployment = `tollgate-${directoryId}`;
  const replicaBucket = replica.bucket ?? `${deployment}-replica`;
  return { deployment, table: deployment, bucket: `${deployment}-primary`, replicaBucket };
}

function ignoreError(errorName: string): (error: Error) => void {
  return (error) => {
    if (error.name !== errorName) throw error;
  };
}

const buildKeySchema = (partitionKey: string, sortKey: string): KeySchemaElement[] => [
  { AttributeName: partitionKey, KeyType: 'HASH' },
  { AttributeName: sortKey, KeyType: 'RANGE' },
];

function buildTableDefinition(name: string): CreateTableInput {
  const types: Record<string, 'S' | 'N'> = { pk: 'S', sk: 'S' };
  for (const { partitionKey, sortKey, sortKeyType } of Object.values(indexes)) {
    Object.assign(types, { [partitionKey]: 'S', [sortKey]: sortKeyType });
  }
  return {
    TableName: name,
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: buildKeySchema('pk', 'sk'),
    AttributeDefinitions: Object.entries(types).map(([AttributeName, AttributeType]) => ({
      AttributeName,
      AttributeType,
    })),
    GlobalSecondaryIndexes: Object.entries(indexes).map(([IndexName, { partitionKey, sortKey, include }]) => ({
      IndexName,
      KeySchema: buildKeySchema(partitionKey, sortKey),
      Projection:
        include.length > 0
          ? { ProjectionType: 'INCLUDE', NonKeyAttributes: [...include] }
          : { ProjectionType: 'KEYS_ONLY' },
    })),
  };
}

export async function ensureTable({ dynamodb }: Services, name: string): Promise<void> {
  await dynamodb.send(new CreateTableCommand(buildTableDefinition(name))).catch(ignoreError('ResourceInUseException'));
}

export async function ensureBucket(
  { s3 }: Services,
  Bucket: string,
  { origins, versioned }: { origins: string[]; versioned: boolean },
): Promise<void> {
  await s3.send(new CreateBucketCommand({ Bucket })).catch(ignoreError('BucketAlreadyOwnedByYou'));
  if (versioned) {
    await s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }));
  }
  const rule = {
    AllowedOrigins: origins,
    AllowedMethods: ['GET', 'HEAD', 'PUT'],
    AllowedHeaders: ['*'],
    ExposeHeaders: ['ETag', 'Content-Range', 'Content-Disposition'],
    MaxAgeSeconds: 3600,
  };
  // MinIO has no per-bucket CORS rules: it allows every origin.
  await s3
    .send(new PutBucketCorsCommand({ Bucket, CORSConfiguration: { CORSRules: [rule] } }))
    .catch(ignoreError('NotImplemented'));
}

async function ensureQueue(sqs: SQSClient, QueueName: string, Attributes?: Record<string, string>): Promise<Queue> {
  const { QueueUrl = '' } = await sqs.send(new CreateQueueCommand({ QueueName, Attributes }));
  const response = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] }));
  return { url: QueueUrl, arn: response.Attributes?.QueueArn ?? '' };
}

export async function ensureQueues({ sqs }: Services, deployment: string): Promise<Queues> {
  const entries = Object.entries(queues).map(async ([name, { visibilitySeconds, maxReceiveCount }]) => {
    const deadLetters = await ensureQueue(sqs, `${deployment}-${name}-dead-letters`);
    const queue = await ensureQueue(sqs, `${deployment}-${name}`, {
      VisibilityTimeout: String(visibilitySeconds),
      RedrivePolicy: JSON.stringify({ deadLetterTargetArn: deadLetters.arn, maxReceiveCount }),
    });
    return [name, { ...queue, deadLetters }];
  });
  return Object.fromEntries(await Promise.all(entries));
}
