import { Duration } from 'aws-cdk-lib';
import type { RestApi } from 'aws-cdk-lib/aws-apigateway';
import { Alarm, type AlarmProps, ComparisonOperator, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { Construct } from 'constructs';
import { getMaxJitterSeconds } from '../contract/limits.ts';
import type { Settings } from '../contract/settings.ts';
import type { MetricFactory } from './metrics.ts';
import type { TollgateProps } from './props.ts';
import type { Queues } from './queues.ts';

/** Keyed by construct id. By default an alarm fires when its metric reaches 1 in one period. */
type AlarmDefinitions = Record<string, Partial<AlarmProps> & Pick<AlarmProps, 'metric' | 'alarmDescription'>>;

export interface MonitoredResources {
  api: RestApi;
  queues: Queues;
  createMetric: MetricFactory;
}

export function createAlarms(
  scope: Construct,
  { api, queues, createMetric }: MonitoredResources,
  props: TollgateProps,
  settings: Settings,
): Alarm[] {
  const group = new Construct(scope, 'Alarms');
  const definitions: AlarmDefinitions = {
    ...defineReplicationAlarms(createMetric, props),
    ...defineMaintenanceAlarms(createMetric, settings),
    ...defineSweepAlarms(createMetric, props),
    ...defineQueueAlarms(queues),
    ServerErrors: {
      metric: api.metricServerError(),
      threshold: 5,
      alarmDescription: 'The API is returning 5xx responses. Read the logs of the api and confirm functions.',
    },
  };
  const defaults = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
  return Object.entries(definitions).map(([id, definition]) => new Alarm(group, id, { ...defaults, ...definition }));
}

function defineReplicationAlarms(
  createMetric: MetricFactory,
  { replicationLagAlarmAfter }: TollgateProps,
): AlarmDefinitions {
  return {
    ReplicationLag: {
      metric: createMetric('ReplicationOldestSeconds'),
      threshold: (replicationLagAlarmAfter ?? Duration.minutes(15)).toSeconds(),
      alarmDescription: 'Replication lag exceeds the threshold. See GET /v1/replication/health.',
    },
    JournalLag: {
      metric: createMetric('JournalLagSeconds'),
      threshold: Duration.minutes(5).toSeconds(),
      alarmDescription: 'The replica lacks changes that a restore would need. See GET /v1/replication/health.',
    },
    ReplicationFailed: {
      metric: createMetric('ReplicationFailed'),
      alarmDescription:
        'Files have exhausted their replication attempts. Fix the cause, then POST /v1/replication/retry.',
    },
    BreakerOpen: {
      metric: createMetric('BreakerOpen'),
      evaluationPeriods: 2,
      alarmDescription:
        'The replica is unhealthy and copies are paused. Uploads continue, and copies resume automatically.',
    },
  };
}

function defineMaintenanceAlarms(createMetric: MetricFactory, { replication }: Settings): AlarmDefinitions {
  const failingSeconds = createMetric('UpkeepFailingSeconds');
  const maxRetryDelaySeconds = replication.maxDelaySeconds + getMaxJitterSeconds(replication.maxDelaySeconds);
  return {
    UpkeepFailing: {
      metric: failingSeconds,
      threshold: Duration.minutes(15).toSeconds(),
      // Only a failed attempt publishes the metric, so the window must exceed the maximum retry delay, including
      // jitter.
      evaluationPeriods: Math.ceil(maxRetryDelaySeconds / failingSeconds.period.toSeconds()) + 1,
      datapointsToAlarm: 1,
      alarmDescription: 'A purge or a manifest keeps failing, so deleted files may remain. Read the replicate log.',
    },
  };
}

function defineSweepAlarms(createMetric: MetricFactory, { stuckOrderAlarmAfter }: TollgateProps): AlarmDefinitions {
  return {
    StuckOrder: {
      metric: createMetric('OldestJobSeconds'),
      threshold: (stuckOrderAlarmAfter ?? Duration.days(1)).toSeconds(),
      alarmDescription: 'A paid order has been PROCESSING for too long. Check the worker.',
    },
    StalledInspections: {
      metric: createMetric('StalledInspections'),
      alarmDescription: 'Orders cannot be confirmed, because their inspections have no verdict. Check the worker.',
    },
    ExpiryBlocked: {
      metric: createMetric('ExpiryBlockedOrders'),
      alarmDescription: 'The stores show that a WAITING order was confirmed. See GET /v1/orders?expiryBlocked=true.',
    },
    WebhookDisabled: {
      metric: createMetric('DisabledWebhooks'),
      alarmDescription: 'A webhook returned 410 or kept failing, and was disabled. See GET /v1/webhooks.',
    },
    SweepErrors: {
      metric: createMetric('SweepErrors'),
      evaluationPeriods: 3,
      alarmDescription: 'Sweep steps keep failing. Read the logs of the sweep function.',
    },
    SweepSilent: {
      metric: createMetric('SweepCompleted', 'Sum'),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 3,
      treatMissingData: TreatMissingData.BREACHING,
      alarmDescription: 'No sweep is completing, so overdue tasks are not retried and other alarms receive no data.',
    },
  };
}

function defineQueueAlarms({ work, deadLetters, ingestFailures }: Queues): AlarmDefinitions {
  const deadLetterAlarms = Object.entries({ ...deadLetters, ingest: ingestFailures }).map(([name, queue]) => [
    `${name}DeadLetters`,
    {
      metric: queue.metricApproximateNumberOfMessagesVisible(),
      alarmDescription: `Messages for ${name} failed repeatedly and were moved to the dead-letter queue.`,
    },
  ]);
  return {
    ...Object.fromEntries(deadLetterAlarms),
    ReplicationInFlight: {
      metric: work.replication.metricApproximateNumberOfMessagesNotVisible(),
      threshold: 100_000,
      alarmDescription: 'In-flight replication messages are near the SQS limit of 120,000.',
    },
  };
}
