import { randomUUID } from 'node:crypto';
import type { S3EventRecord, ScheduledEvent } from 'aws-lambda';
import pLimit from 'p-limit';
import { FILE_PREFIX } from '../../../contract/object-keys.ts';
import type { Invocable } from './local-function.ts';
import type { ResourceScope } from './resource-scope.ts';
import { AWS_ACCOUNT_ID, REGION } from './services.ts';

type Scheduler = Pick<ResourceScope, 'signal' | 'sleep'>;

/** Lambda's retry delays for a failed asynchronous invocation. */
const RETRY_DELAYS_MS = [60_000, 120_000];
/** Invocations share one thread and its sockets, so a burst queues here, before its timeout starts. */
const OBJECT_EVENT_CONCURRENCY = 2;
/** AWS scales out under a burst. One thread cannot, so a backlog of `min` or more records is batched. */
const BACKLOG_RECORDS = { min: 4, max: 50 };

const didResolve = (invocation: Promise<unknown>): Promise<boolean> =>
  invocation.then(
    () => true,
    () => false,
  );

/** Returns a listener for S3 records. Each record under `FILE_PREFIX` is one invocation, unless there is a backlog. */
export function createObjectTrigger(
  ingest: Invocable,
  scheduler: Scheduler,
): (records: S3EventRecord[]) => Promise<void> {
  const limit = pLimit(OBJECT_EVENT_CONCURRENCY);
  const pendingRecords: S3EventRecord[] = [];

  async function deliverNext(): Promise<void> {
    let Records: S3EventRecord[] | undefined;
    const tryInvoke = async (): Promise<boolean> => {
      Records ??= pendingRecords.splice(0, pendingRecords.length < BACKLOG_RECORDS.min ? 1 : BACKLOG_RECORDS.max);
      return Records.length === 0 || didResolve(ingest.invoke({ Records }));
    };
    for (const delayMs of RETRY_DELAYS_MS) {
      if (await limit(tryInvoke)) return;
      await scheduler.sleep(delayMs);
    }
    await limit(tryInvoke);
  }

  return async (records) => {
    const fileRecords = records.filter(({ s3 }) => s3.object.key.startsWith(FILE_PREFIX));
    pendingRecords.push(...fileRecords);
    await Promise.all(fileRecords.map(deliverNext));
  };
}

/** Invokes `sweep` immediately and then every `intervalSeconds`, never concurrently. Resolves on abort. */
export async function runSchedule(sweep: Invocable, intervalSeconds: number, scheduler: Scheduler): Promise<void> {
  while (!scheduler.signal.aborted) {
    await Promise.all([didResolve(sweep.invoke(buildScheduledEvent())), scheduler.sleep(intervalSeconds * 1000)]);
  }
}

function buildScheduledEvent(): ScheduledEvent {
  return {
    version: '0',
    id: randomUUID(),
    'detail-type': 'Scheduled Event',
    source: 'aws.events',
    account: AWS_ACCOUNT_ID,
    time: new Date().toISOString(),
    region: REGION,
    resources: [`arn:aws:events:${REGION}:${AWS_ACCOUNT_ID}:rule/sweep`],
    detail: {},
  };
}
