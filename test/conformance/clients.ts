import { randomUUID } from 'node:crypto';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { backend, credentials, region } from '../support/servers.ts';

const commonConfig = { region, credentials, maxAttempts: 1 };

/**
 * Selects the expected value where MinIO or moto is known to differ from AWS. The emulators must match AWS, and a
 * release of MinIO or moto that changes the difference fails the test.
 */
export const selectExpected = ({ aws, independent }) => (backend === 'embedded' ? aws : independent);

/** Resolves to "OK", or to the name of the error with which `call` rejects. */
export const getResultName = (call: Promise<unknown>) =>
  call.then(
    () => 'OK',
    (error) => error.name,
  );

export const generateName = () => `test-${randomUUID()}`;

export const createS3Client = (endpoint: string, overrides = {}) =>
  new S3({
    ...commonConfig,
    endpoint,
    forcePathStyle: true,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    ...overrides,
  });

export const createSqsClient = (endpoint: string) =>
  new SQS({ ...commonConfig, endpoint, useQueueUrlAsEndpoint: false });

export const createDynamoClient = (endpoint: string) =>
  DynamoDBDocument.from(new DynamoDBClient({ ...commonConfig, endpoint }));

/** A table keyed by `pk` and `sk`, with a sparse index `due` keyed by `kind` and the number `dueAt`. */
export async function createTable(db: DynamoDBDocument, TableName = generateName()) {
  const buildKeySchema = (hash: string, range: string) => [
    { AttributeName: hash, KeyType: 'HASH' as const },
    { AttributeName: range, KeyType: 'RANGE' as const },
  ];
  await db.send(
    new CreateTableCommand({
      TableName,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: buildKeySchema('pk', 'sk'),
      AttributeDefinitions: ['pk', 'sk', 'kind', 'dueAt'].map((AttributeName) => ({
        AttributeName,
        AttributeType: AttributeName === 'dueAt' ? 'N' : 'S',
      })),
      GlobalSecondaryIndexes: [
        { IndexName: 'due', KeySchema: buildKeySchema('kind', 'dueAt'), Projection: { ProjectionType: 'KEYS_ONLY' } },
      ],
    }),
  );
  return TableName;
}
