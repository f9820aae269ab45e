import { type Alarm, AlarmStatusWidget, Dashboard, GraphWidget, type IMetric } from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import type { MonitoredResources } from './alarms.ts';
import type { Functions } from './functions.ts';

const createGraph = (title: string, left: IMetric[]): GraphWidget => new GraphWidget({ title, left, width: 8 });

export function createDashboard(
  scope: Construct,
  monitored: MonitoredResources,
  functions: Functions,
  alarms: Alarm[],
): Dashboard {
  const { api, queues, createMetric } = monitored;
  const latencies = ['p50', 'p99'].map((statistic) => api.metricLatency({ statistic, label: statistic }));
  const queueDepths = Object.entries(queues.work).map(([label, queue]) =>
    queue.metricApproximateNumberOfMessagesVisible({ label }),
  );
  const listFunctionMetrics = (metricName: string): IMetric[] =>
    Object.entries(functions).map(([label, lambdaFunction]) =>
      lambdaFunction.metric(metricName, { label, statistic: 'Sum' }),
    );
  return new Dashboard(scope, 'Dashboard', {
    widgets: [
      [new AlarmStatusWidget({ title: 'Alarms', alarms, width: 24, height: 4 })],
      [
        createGraph('Requests', [api.metricCount(), api.metricClientError(), api.metricServerError()]),
        createGraph('Latency (ms)', latencies),
        createGraph('Oldest job (s)', [createMetric('OldestJobSeconds')]),
      ],
      [
        createGraph('Replication lag (s)', [
          createMetric('ReplicationLagSeconds', 'p99'),
          createMetric('ReplicationOldestSeconds'),
        ]),
        createGraph('Files not yet copied', [createMetric('ReplicationBacklog'), createMetric('ReplicationFailed')]),
        createGraph('Breaker and sweep', [
          createMetric('BreakerOpen'),
          createMetric('SweepErrors'),
          createMetric('SweepCompleted', 'Sum'),
        ]),
      ],
      [
        createGraph('Failing purges and manifests (s)', [createMetric('UpkeepFailingSeconds')]),
        createGraph('Queued messages', queueDepths),
        createGraph('Stalled inspections', [createMetric('StalledInspections')]),
      ],
      [
        createGraph('Function errors', listFunctionMetrics('Errors')),
        createGraph('Function throttles', listFunctionMetrics('Throttles')),
      ],
    ],
  });
}
