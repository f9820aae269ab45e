import { Duration, Stack } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { EventType } from 'aws-cdk-lib/aws-s3';
import { LambdaDestination } from 'aws-cdk-lib/aws-s3-notifications';
import type { Construct } from 'constructs';
import { FILE_PREFIX } from '../contract/object-keys.ts';
import type { Settings } from '../contract/settings.ts';
import { type QueueName, queues } from '../contract/topology.ts';
import type { Functions } from './functions.ts';
import { acknowledgeNagRules } from './nag-rules.ts';
import type { Resources } from './resources.ts';

/** Avoids the CDK's event source and destination classes, which grant more actions than `grants.ts` lists. */
export function addTriggers(scope: Construct, functions: Functions, resources: Resources, settings: Settings): void {
  for (const name of Object.keys(queues) as QueueName[]) {
    const { consumer, batchSize, maxConcurrency } = queues[name];
    if (!consumer) continue;
    functions[consumer].addEventSourceMapping(name, {
      eventSourceArn: resources.queues.work[name].queueArn,
      batchSize,
      maxConcurrency: name === 'replication' ? settings.replication.maxConcurrency : maxConcurrency,
      reportBatchItemFailures: true,
    });
  }
  addIngestTrigger(functions, resources);
  new Rule(scope, 'SweepSchedule', {
    schedule: Schedule.rate(Duration.minutes(settings.sweepSeconds / 60)),
    targets: [new LambdaFunction(functions.sweep)],
  });
  // The next sweep covers a failed or throttled one, so retries would only accumulate.
  functions.sweep.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.seconds(settings.sweepSeconds) });
}

function addIngestTrigger({ ingest }: Functions, { bucket, queues }: Resources): void {
  ingest.configureAsyncInvoke({ onFailure: { bind: () => ({ destination: queues.ingestFailures.queueArn }) } });
  bucket.addEventNotification(EventType.OBJECT_CREATED, new LambdaDestination(ingest), { prefix: FILE_PREFIX });
  for (const child of Stack.of(bucket).node.children) {
    if (child.node.id.startsWith('BucketNotificationsHandler')) acknowledgeNagRules(child, 'IAM4');
  }
}
