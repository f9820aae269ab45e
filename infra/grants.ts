import type { indexes } from '../contract/table.ts';
import type { FunctionName, QueueName } from '../contract/topology.ts';

export type Target =
  | 'table'
  | `${keyof typeof indexes}Index`
  | `${'primary' | 'replica'}${'Bucket' | 'Files'}`
  | `replica${'Manifests' | 'Journal' | 'Successors' | 'Probe' | 'Secret'}`
  | `${'admin' | 'worker'}KeySecret`
  | `${QueueName}Queue`
  | 'replicationDeadLetters'
  | 'ingestFailures';

const createActionPrefixer =
  (service: string) =>
  (...actions: string[]): string[] =>
    actions.map((action) => `${service}:${action}`);

const dynamodb = createActionPrefixer('dynamodb');
const s3 = createActionPrefixer('s3');
const sqs = createActionPrefixer('sqs');

const ITEM_ACTIONS = ['GetItem', 'BatchGetItem', 'Query', 'PutItem', 'UpdateItem', 'DeleteItem'];
/** Used by the event source mapping, with the function's role. */
const POLLING_ACTIONS = ['ReceiveMessage', 'DeleteMessage', 'GetQueueAttributes'];
const MULTIPART_ACTIONS = ['PutObject', 'ListMultipartUploadParts', 'AbortMultipartUpload'];
const SECRET_ACTIONS = ['secretsmanager:GetSecretValue'];

/**
 * Every IAM action that each function is allowed, except for logging and KMS.
 *
 * IAM actions differ from API operations. A transaction needs the actions of its items, and SendMessageBatch needs
 * SendMessage. PutObject covers copies and the creation, parts and completion of a multipart upload. HeadObject needs
 * GetObject, and also ListBucket, or a missing key returns 403. A presigned URL uses its signer's permissions.
 */
export const grants: Record<FunctionName, Partial<Record<Target, string[]>>> = {
  api: {
    table: dynamodb(...ITEM_ACTIONS, 'BatchWriteItem'),
    byOwnerIndex: dynamodb('Query'),
    byStatusIndex: dynamodb('Query'),
    primaryBucket: s3('ListBucket'),
    primaryFiles: s3('GetObject', ...MULTIPART_ACTIONS),
    replicaBucket: s3('ListBucket'),
    replicaFiles: s3('GetObject'),
    replicaManifests: s3('GetObject'),
    replicaJournal: s3('GetObject'),
    replicaSuccessors: s3('PutObject'),
    replicaSecret: SECRET_ACTIONS,
    adminKeySecret: SECRET_ACTIONS,
    workerKeySecret: SECRET_ACTIONS,
    replicationQueue: sqs('SendMessage'),
    journalQueue: sqs('SendMessage'),
    eventsQueue: sqs('SendMessage'),
    webhooksQueue: sqs('SendMessage'),
  },
  confirm: {
    table: dynamodb(...ITEM_ACTIONS),
    byOwnerIndex: dynamodb('Query'),
    primaryBucket: s3('ListBucket'),
    primaryFiles: s3('GetObject'),
    replicationQueue: sqs('SendMessage'),
    journalQueue: sqs('SendMessage'),
    eventsQueue: sqs('SendMessage'),
    adminKeySecret: SECRET_ACTIONS,
  },
  ingest: {
    table: dynamodb(...ITEM_ACTIONS),
    byOwnerIndex: dynamodb('Query'),
    primaryBucket: s3('ListBucket'),
    primaryFiles: s3('GetObject'),
    replicationQueue: sqs('SendMessage'),
    journalQueue: sqs('SendMessage'),
    eventsQueue: sqs('SendMessage'),
    ingestFailures: sqs('SendMessage'),
  },
  replicate: {
    table: dynamodb(...ITEM_ACTIONS, 'BatchWriteItem'),
    byOwnerIndex: dynamodb('Query'),
    primaryBucket: s3('ListBucket', 'ListBucketVersions', 'ListBucketMultipartUploads'),
    primaryFiles: s3('GetObject', ...MULTIPART_ACTIONS, 'DeleteObjectVersion'),
    replicaBucket: s3('ListBucket', 'ListBucketVersions', 'ListBucketMultipartUploads'),
    replicaFiles: s3('GetObject', ...MULTIPART_ACTIONS, 'DeleteObjectVersion'),
    replicaManifests: s3('GetObject', 'PutObject', 'DeleteObjectVersion'),
    replicaJournal: s3('GetObject', 'PutObject', 'DeleteObjectVersion'),
    replicaProbe: s3('PutObject', 'GetObject'),
    replicaSecret: SECRET_ACTIONS,
    replicationQueue: sqs(...POLLING_ACTIONS, 'SendMessage', 'ChangeMessageVisibility'),
    journalQueue: sqs(...POLLING_ACTIONS, 'SendMessage', 'ChangeMessageVisibility'),
    eventsQueue: sqs('SendMessage'),
    webhooksQueue: sqs('SendMessage'),
  },
  deliver: {
    table: dynamodb(...ITEM_ACTIONS),
    byOwnerIndex: dynamodb('Query'),
    journalQueue: sqs('SendMessage'),
    eventsQueue: sqs(...POLLING_ACTIONS, 'SendMessage', 'ChangeMessageVisibility'),
    webhooksQueue: sqs(...POLLING_ACTIONS, 'SendMessage', 'ChangeMessageVisibility'),
    jobsQueue: sqs('SendMessage'),
    inspectionsQueue: sqs('SendMessage'),
    replicationQueue: sqs('SendMessage'),
  },
  sweep: {
    table: dynamodb(...ITEM_ACTIONS),
    dueIndex: dynamodb('Query'),
    byOwnerIndex: dynamodb('Query'),
    byStatusIndex: dynamodb('Query'),
    primaryBucket: s3('ListBucket'),
    primaryFiles: s3('GetObject', 'ListMultipartUploadParts'),
    replicaBucket: s3('ListBucket'),
    replicaJournal: s3('GetObject'),
    replicaProbe: s3('PutObject', 'GetObject'),
    replicaSecret: SECRET_ACTIONS,
    replicationQueue: sqs('SendMessage', 'GetQueueAttributes'),
    journalQueue: sqs('SendMessage'),
    eventsQueue: sqs('SendMessage'),
    webhooksQueue: sqs('SendMessage'),
    jobsQueue: sqs('SendMessage', 'GetQueueAttributes'),
    inspectionsQueue: sqs('SendMessage'),
    replicationDeadLetters: sqs('ReceiveMessage', 'DeleteMessage'),
  },
};
