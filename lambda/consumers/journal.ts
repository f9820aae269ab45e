import type { SQSBatchResponse, SQSRecord } from 'aws-lambda';
import { flushJournal } from '../journal/flush.ts';
import { StoreDownError, toErrorInfo } from '../lib/errors.ts';
import { JOURNAL_BATCH_MS, requestJournalFlush } from '../model/pending-change.ts';
import type { ReplicaClient } from '../replica/client.ts';
import type { Services } from '../services.ts';
import { delayRedelivery } from '../tasks/consume.ts';
import { DONE, type TaskResult } from '../tasks/task.ts';

function handleFlushError(services: Services, error: unknown): TaskResult {
  // The sweep sends a new message once the breaker has closed.
  if (error instanceof StoreDownError) return DONE;
  services.log.error('Could not write the journal', { cause: toErrorInfo(error) });
  return { status: 'retry', retryAt: services.clock.now() + JOURNAL_BATCH_MS };
}

/** Every message of the journal queue asks for the same work, so a retry keeps only one of a batch. */
export async function consumeJournalBatch(
  services: Services,
  replicaClient: ReplicaClient,
  record: SQSRecord,
): Promise<SQSBatchResponse> {
  const flushing = replicaClient.open().then(() => flushJournal(services, replicaClient));
  const result = await flushing.catch((error: unknown) => handleFlushError(services, error));
  if (result.status === 'done') return { batchItemFailures: [] };
  const isRedelivered = await delayRedelivery(services, 'journal', record, result.retryAt);
  if (!isRedelivered) await requestJournalFlush(services);
  return { batchItemFailures: isRedelivered ? [{ itemIdentifier: record.messageId }] : [] };
}
