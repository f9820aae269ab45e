import { listenForObjects } from '../../localstack/embedded/emulators/index.ts';
import { createObjectTrigger } from '../../localstack/embedded/runner/async-triggers.ts';
import { runQueueTrigger } from '../../localstack/embedded/runner/queue-trigger.ts';
import type { Moto } from './moto.ts';

const SETTABLE_ATTRIBUTES = ['VisibilityTimeout', 'MessageRetentionPeriod', 'RedrivePolicy'];

/** Recreates a queue under the same URL. moto would otherwise consume its messages, to invoke the mapping in Docker. */
async function detachQueue({ sqs }: Moto, arn: string) {
  const QueueName = arn.split(':').at(-1);
  const { QueueUrl } = await sqs.getQueueUrl({ QueueName });
  const { Attributes } = await sqs.getQueueAttributes({ QueueUrl, AttributeNames: SETTABLE_ATTRIBUTES });
  await sqs.deleteQueue({ QueueUrl });
  await sqs.createQueue({ QueueName, Attributes });
  return { url: QueueUrl, arn };
}

/** The deployed event source mappings, each with its `queue`. */
export async function readMappings(moto: Moto) {
  const { EventSourceMappings } = await moto.getLambdaJson('event-source-mappings');
  const mappings = [];
  for (const mapping of EventSourceMappings)
    mappings.push({ ...mapping, queue: await detachQueue(moto, mapping.EventSourceArn) });
  return mappings.filter(({ State }) => State === 'Enabled');
}

export function startMapping({ queue, BatchSize, ScalingConfig }, trigger) {
  void runQueueTrigger({
    ...trigger,
    queue,
    batchSize: BatchSize,
    maxConcurrency: ScalingConfig?.MaximumConcurrency ?? 10,
  });
}

/** Invokes `consumer` for each object in `bucket` that matches the events and prefix of a Lambda notification. */
export function startNotification({ servers }: Moto, bucket: string, { Events, Filter }, { consumer, scope }) {
  const [{ Value: prefix }] = Filter.Key.FilterRules;
  const isMatch = ({ eventName, s3 }) =>
    s3.object.key.startsWith(prefix) && Events.some((pattern) => `s3:${eventName}`.startsWith(pattern.split('*')[0]));
  const deliver = createObjectTrigger(consumer, scope);
  const { s3: endpoint, region, credentials } = servers;
  const onRecords = (records) => deliver(records.filter(isMatch));
  return listenForObjects({ endpoint, region, credentials, bucket, signal: scope.signal, onRecords });
}
