import { Duration } from 'aws-cdk-lib';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Queue, QueueEncryption, type QueueProps } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { type QueueName, queues } from '../contract/topology.ts';
import { mapValues } from './map-values.ts';
import { acknowledgeNagRules } from './nag-rules.ts';

/** A message keeps its age in the dead-letter queue, so the source queue's retention must be shorter. */
const RETENTION = Duration.days(10);
const MAX_RETENTION = Duration.days(14);

export class Queues extends Construct {
  readonly work: Record<QueueName, Queue>;
  readonly deadLetters: Record<QueueName, Queue>;
  /** S3 events that `ingest` failed on three times. */
  readonly ingestFailures: Queue;

  constructor(scope: Construct, id: string, encryptionKey?: IKey) {
    super(scope, id);
    const createQueue = (name: string, props?: QueueProps): Queue =>
      new Queue(this, name, {
        enforceSSL: true,
        retentionPeriod: MAX_RETENTION,
        encryption: encryptionKey ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
        encryptionMasterKey: encryptionKey,
        ...props,
      });
    this.deadLetters = mapValues(queues, (_, name) => createQueue(`${name}DeadLetters`));
    this.work = mapValues(queues, ({ visibilitySeconds, maxReceiveCount }, name) =>
      createQueue(name, {
        retentionPeriod: RETENTION,
        visibilityTimeout: Duration.seconds(visibilitySeconds),
        deadLetterQueue: { queue: this.deadLetters[name], maxReceiveCount },
      }),
    );
    this.ingestFailures = createQueue('ingestFailures');
    acknowledgeNagRules(this.ingestFailures, 'SQS3');
  }
}
