import { type IRole, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { FILE_PREFIX, JOURNAL_PREFIX, MANIFEST_PREFIX, PROBE_KEY } from '../contract/object-keys.ts';
import type { FunctionName } from '../contract/topology.ts';
import { grants, type Target } from './grants.ts';
import { acknowledgeNagRules } from './nag-rules.ts';
import type { Resources } from './resources.ts';

export const FILE_KEYS: string = `${FILE_PREFIX}*`;

export function createRole(scope: Construct, name: FunctionName, resources: Resources, logs: ILogGroup): IRole {
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  const arns = getTargetArns(resources);
  for (const [target, actions] of Object.entries(grants[name])) {
    const arn = arns[target as Target];
    if (arn) role.addToPrincipalPolicy(new PolicyStatement({ actions, resources: [arn] }));
  }
  logs.grantWrite(role);
  grantKmsKeys(role, name, resources);
  acknowledgeNagRules(role, 'IAM5');
  return role;
}

/** A target that this deployment lacks, such as the secret of a replica in S3, has no ARN. */
function getTargetArns(resources: Resources): Record<Target, string | undefined> {
  const { table, bucket, replica, queues, replicaSecret } = resources;
  return {
    table: table.tableArn,
    dueIndex: `${table.tableArn}/index/due`,
    byOwnerIndex: `${table.tableArn}/index/byOwner`,
    byStatusIndex: `${table.tableArn}/index/byStatus`,
    primaryBucket: bucket.bucketArn,
    primaryFiles: bucket.arnForObjects(FILE_KEYS),
    replicaBucket: replica.bucket?.bucketArn,
    replicaFiles: replica.bucket?.arnForObjects(FILE_KEYS),
    replicaManifests: replica.bucket?.arnForObjects(`${MANIFEST_PREFIX}*`),
    replicaJournal: replica.bucket?.arnForObjects(`${JOURNAL_PREFIX}*`),
    replicaSuccessors: replica.bucket?.arnForObjects(`${JOURNAL_PREFIX}*/successor.json`),
    replicaProbe: replica.bucket?.arnForObjects(`${PROBE_KEY}-*`),
    // Secrets Manager adds six characters to the ARN, which a secret imported by name does not know.
    replicaSecret: replicaSecret && (replicaSecret.secretFullArn ?? `${replicaSecret.secretArn}-??????`),
    adminKeySecret: resources.adminKeySecret.secretArn,
    workerKeySecret: resources.workerKeySecret.secretArn,
    replicationQueue: queues.work.replication.queueArn,
    journalQueue: queues.work.journal.queueArn,
    eventsQueue: queues.work.events.queueArn,
    webhooksQueue: queues.work.webhooks.queueArn,
    jobsQueue: queues.work.jobs.queueArn,
    inspectionsQueue: queues.work.inspections.queueArn,
    replicationDeadLetters: queues.deadLetters.replication.queueArn,
    ingestFailures: queues.ingestFailures.queueArn,
  };
}

/** S3, SQS, DynamoDB and Secrets Manager call KMS on the caller's behalf. A write requires both actions. */
function grantKmsKeys(role: IRole, name: FunctionName, { encryptionKey, replica, replicaSecret }: Resources): void {
  const { replicaFiles, replicaProbe, replicaSecret: secretActions } = grants[name];
  const replicaKey = replicaFiles || replicaProbe ? replica.bucket?.encryptionKey : undefined;
  for (const key of new Set([encryptionKey, replicaKey])) key?.grant(role, 'kms:Decrypt', 'kms:GenerateDataKey');
  if (secretActions) replicaSecret?.encryptionKey?.grant(role, 'kms:Decrypt');
}
