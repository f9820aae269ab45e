import { FILE_PREFIX } from '../../../contract/object-keys.ts';
import { queues } from '../../../contract/topology.ts';
import { HOUR, MINUTE, SECOND } from '../engine/scheduler.ts';

/** Lambda retries a failed asynchronous invocation twice. */
const INGEST_RETRY_MS = [MINUTE, 2 * MINUTE];

function connectBucketNotifications(sim) {
  const { scheduler, random } = sim;

  function deliverEvent(record, delayMs: number, retries = INGEST_RETRY_MS) {
    sim.pendingEventCount++;
    scheduler.spawn(delayMs, async () => {
      const { result } = await sim.lambda.invoke('ingest', { Records: [record] });
      if (!result && retries.length > 0) deliverEvent(record, retries[0], retries.slice(1));
      sim.pendingEventCount--;
    });
  }

  sim.s3.events.on('created/primary', (record) => {
    if (!record.s3.object.key.startsWith(FILE_PREFIX) || sim.tryInjectFault('lost event')) return;
    deliverEvent(
      record,
      sim.tryInjectFault('late event') ? random.nextLogUniform(SECOND, 2 * HOUR) : random.nextLogUniform(5, 300),
    );
    if (sim.tryInjectFault('duplicate event')) deliverEvent(record, random.nextLogUniform(5, 2 * HOUR));
  });
}

/** Returns whether the received `message` reaches its consumer. Only a scripted flow loses a job message. */
function applyDeliveryFaults(sim, queue, message) {
  const isInternal = queue.settings.name !== 'jobs';
  if (sim.tryInjectFault('duplicate message')) queue.send(message.body, sim.random.nextLogUniform(1, 1000) - 1);
  if (sim.tryInjectFault('late message')) queue.setVisibilityTimeout(message, sim.random.nextLogUniform(1, 3600));
  else if (isInternal && sim.tryInjectFault('lost message')) queue.delete(message.id);
  else if (isInternal && sim.tryInjectFault('inflated receive count')) {
    message.receiveCount += sim.random.nextInt(10, 50);
    queue.setVisibilityTimeout(message, 1);
  } else return true;
  return false;
}

const toSqsRecord = ({ id, receiveCount, body }) => ({
  messageId: id,
  receiptHandle: `${id}#${receiveCount}`,
  body,
  attributes: { ApproximateReceiveCount: String(receiveCount) },
});

async function pollQueue(sim, name: string) {
  const { consumer, batchSize = 1, visibilitySeconds } = queues[name];
  const queue = sim.sqs.broker.getQueue(name);
  const received = sim.sqs.broker.receive(queue, batchSize, visibilitySeconds);
  const Records = received.filter((message) => applyDeliveryFaults(sim, queue, message)).map(toSqsRecord);
  if (Records.length === 0) return;
  if (!consumer) {
    queue.delete(Records[0].messageId);
    return sim.onJob(Records[0].body);
  }
  const { result } = await sim.lambda.invoke(consumer, { Records });
  const failedIds = result?.value.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
  for (const { messageId } of result ? Records : []) if (!failedIds.includes(messageId)) queue.delete(messageId);
}

/** Bucket notifications, Lambda's queue triggers, and the worker's consumer of the jobs queue. */
export function connectTriggers(sim) {
  connectBucketNotifications(sim);
  sim.sqs.onVisibleAt = (name: string, at: number) => {
    if (name in queues)
      sim.scheduler.spawn(at - sim.scheduler.now + sim.random.nextLogUniform(5, 300), () => pollQueue(sim, name));
  };
}
