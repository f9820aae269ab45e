import { Metrics } from '@aws-lambda-powertools/metrics';
import { METRICS_NAMESPACE, type MetricName } from '../../contract/topology.ts';

/** Cached, because constructing `Metrics` takes several times as long as publishing. */
const metricsByDeployment = new Map<string, Metrics>();

export function publishMetrics(deployment: string, values: Partial<Record<MetricName, number>>): void {
  const metrics =
    metricsByDeployment.get(deployment) ?? new Metrics({ namespace: METRICS_NAMESPACE, serviceName: deployment });
  metricsByDeployment.set(deployment, metrics);
  for (const [name, value] of Object.entries(values)) {
    metrics.addMetric(name, name.endsWith('Seconds') ? 'Seconds' : 'Count', value);
  }
  metrics.publishStoredMetrics();
}
