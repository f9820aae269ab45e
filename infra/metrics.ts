import { Duration } from 'aws-cdk-lib';
import { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { METRICS_NAMESPACE, type MetricName } from '../contract/topology.ts';

export type MetricFactory = (metricName: MetricName, statistic?: string) => Metric;

export function createMetricFactory(deployment: string, sweepSeconds: number): MetricFactory {
  // Each period must contain a sweep, or alarms would flap on missing data.
  const period = Duration.seconds(Math.max(300, sweepSeconds));
  return (metricName, statistic = 'Maximum') =>
    new Metric({ namespace: METRICS_NAMESPACE, metricName, dimensionsMap: { service: deployment }, statistic, period });
}
