import { PROBE_KEY } from '../../contract/object-keys.ts';
import type { AwsCall } from '../support/harness.ts';

/** An IAM action on a resource. `name` is the table name, bucket name, queue URL or secret id in the request. */
export interface RequiredAction {
  action: string;
  name: string;
  /** Appended to the resource's ARN, for example an object key. */
  suffix?: string;
}

const toTableAction = (action: string, { TableName, IndexName }): RequiredAction => ({
  action: `dynamodb:${action}`,
  name: TableName,
  suffix: IndexName && `/index/${IndexName}`,
});
const toQueueAction = (action: string, { QueueUrl }): RequiredAction => ({ action: `sqs:${action}`, name: QueueUrl });
const toBucketAction = (action: string, { Bucket }): RequiredAction => ({ action: `s3:${action}`, name: Bucket });
const toObjectAction = (action: string, { Bucket, Key }): RequiredAction => ({
  ...toBucketAction(action, { Bucket }),
  suffix: `/${Key}`,
});

const createBatchMapper = (action: string) => (input) =>
  Object.keys(input.RequestItems).map((TableName) => toTableAction(action, { TableName }));

/** Without ListBucket a missing key returns 403. The probe is exempt, because it is read only after it is written. */
const listReadActions = (input): RequiredAction[] => [
  toObjectAction(input.VersionId ? 'GetObjectVersion' : 'GetObject', input),
  ...(input.Key.startsWith(PROBE_KEY) ? [] : [toBucketAction('ListBucket', input)]),
];

const listWriteActions = (input): RequiredAction[] => [
  toObjectAction('PutObject', input),
  ...(input.Tagging ? [toObjectAction('PutObjectTagging', input)] : []),
  ...(input.ACL ? [toObjectAction('PutObjectAcl', input)] : []),
  ...(input.IfMatch ? [toObjectAction('GetObject', input)] : []),
];

function parseCopySource({ CopySource }) {
  const [, Bucket, Key, VersionId] = /^\/?([^/]+)\/([^?]+)(?:\?versionId=(.+))?$/.exec(CopySource);
  return { Bucket, Key, VersionId };
}

function listCopyMetadataActions(input): RequiredAction[] {
  const extras = [
    input.TaggingDirective !== 'REPLACE' && 'Tagging',
    input.AnnotationDirective !== 'EXCLUDE' && 'Annotation',
  ];
  return extras
    .filter(Boolean)
    .flatMap((extra) => [
      toObjectAction(`GetObject${extra}`, parseCopySource(input)),
      toObjectAction(`PutObject${extra}`, input),
    ]);
}

const mapToSameAction = (toAction, ...operations: string[]) =>
  Object.fromEntries(operations.map((name) => [name, (input) => [toAction(name, input)]]));

/** Based on AWS's Service Authorization Reference, and the "Permissions" section of each S3 operation. */
const ACTIONS_BY_OPERATION: Record<string, (input) => RequiredAction[]> = {
  ...mapToSameAction(toTableAction, 'GetItem', 'Query', 'PutItem', 'UpdateItem', 'DeleteItem'),
  BatchGetItem: createBatchMapper('BatchGetItem'),
  BatchWriteItem: createBatchMapper('BatchWriteItem'),
  TransactWriteItems: ({ TransactItems }) =>
    TransactItems.flatMap(Object.entries).map(([verb, item]) => toTableAction(`${verb}Item`, item)),

  ...mapToSameAction(toQueueAction, 'ReceiveMessage', 'DeleteMessage', 'ChangeMessageVisibility', 'GetQueueAttributes'),
  SendMessageBatch: (input) => [toQueueAction('SendMessage', input)],

  GetObject: listReadActions,
  HeadObject: listReadActions,
  PutObject: listWriteActions,
  CreateMultipartUpload: listWriteActions,
  UploadPart: listWriteActions,
  CompleteMultipartUpload: listWriteActions,
  CopyObject: (input) => [
    ...listWriteActions(input),
    ...listReadActions(parseCopySource(input)),
    ...listCopyMetadataActions(input),
  ],
  UploadPartCopy: (input) => [...listWriteActions(input), ...listReadActions(parseCopySource(input))],
  AbortMultipartUpload: (input) => [toObjectAction('AbortMultipartUpload', input)],
  ListParts: (input) => [toObjectAction('ListMultipartUploadParts', input)],
  DeleteObject: (input) => [toObjectAction(input.VersionId ? 'DeleteObjectVersion' : 'DeleteObject', input)],
  ListObjectsV2: (input) => [toBucketAction('ListBucket', input)],
  ListObjectVersions: (input) => [toBucketAction('ListBucketVersions', input)],
  ListMultipartUploads: (input) => [toBucketAction('ListBucketMultipartUploads', input)],

  GetSecretValue: ({ SecretId }) => [{ action: 'secretsmanager:GetSecretValue', name: SecretId }],
};

export function listRequiredActions({ operation, input }: AwsCall): RequiredAction[] {
  if (!ACTIONS_BY_OPERATION[operation]) throw new Error(`ACTIONS_BY_OPERATION has no entry for ${operation}.`);
  return ACTIONS_BY_OPERATION[operation](input);
}
