import type { BodyOf, ReplyOf } from '../../contract/types/api.ts';
import { buildRequeue, enqueueRequeued } from '../files/requeue-copies.ts';
import { Idempotency } from '../idempotency/idempotency.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { ApiError, createInvalidError } from '../lib/errors.ts';
import { getCopyPartition } from '../model/copy.ts';
import { isStored, type StoredFile } from '../model/file.ts';
import { readFile, readOrderWithFiles } from '../model/order-queries.ts';
import { SYSTEM_CALLER } from '../model/visibility.ts';
import { RETRY_ALL_KEY, type RetryAllRow } from '../replica/retry-all-row.ts';
import type { Services } from '../services.ts';
import { listCopies } from './list.ts';

type RetryResult = ReplyOf<'retryReplication'>;

const MAX_RETRIES_PER_CALL = 500;

/** Each file has its own idempotency record, so a repeat does not restart one that has failed again since. */
async function retryFiles(services: Services, files: readonly StoredFile[], idempotency: Idempotency): Promise<number> {
  const wasRequeued = await mapConcurrently(files, (file) => {
    const item = idempotency.forItem(`${file.pk}/${file.sk}`);
    return item.run({ execute: () => item.write(true, buildRequeue(services, file)) });
  });
  const requeued = files.filter((_, index) => wasRequeued[index]);
  await enqueueRequeued(services, requeued);
  return requeued.length;
}

async function retryPage(
  services: Services,
  idempotency: Idempotency,
  limit: number,
  cursor?: string,
): Promise<RetryResult> {
  const page = await listCopies(services, [getCopyPartition('FAILED')], { limit, cursor: cursor || undefined });
  const result = { retried: await retryFiles(services, page.items, idempotency), more: page.cursor !== undefined };
  // The condition keeps a sweep from writing over a newer call.
  const when = cursor === undefined ? undefined : { cursor };
  const remainder: RetryAllRow | undefined =
    page.cursor === undefined ? undefined : { ...RETRY_ALL_KEY, cursor: page.cursor };
  await idempotency.write(result, remainder ? { put: remainder, when } : { remove: RETRY_ALL_KEY, when });
  return result;
}

export async function continueRetryAll(services: Services, limit: number): Promise<void> {
  const pending = await services.table.get<RetryAllRow>(RETRY_ALL_KEY);
  if (pending) await retryPage(services, new Idempotency(services), limit, pending.cursor);
}

export async function retryReplication(
  services: Services,
  { orderId, fileId }: BodyOf<'retryReplication'>,
  idempotency: Idempotency,
): Promise<RetryResult> {
  if (!orderId && fileId) throw createInvalidError('orderId', 'is required with fileId');
  if (!orderId) return retryPage(services, idempotency, MAX_RETRIES_PER_CALL);
  if (fileId) {
    const { file } = await readFile(services, SYSTEM_CALLER, { id: orderId, fileId });
    if (!isStored(file)) throw new ApiError('upload_incomplete', 'The file has not been uploaded.');
    const isWaiting = file.copyStatus === 'FAILED' || file.copyStatus === 'RETRYING';
    return { retried: await retryFiles(services, isWaiting ? [file] : [], idempotency), more: false };
  }
  const { inputs, results } = await readOrderWithFiles(services, SYSTEM_CALLER, orderId);
  const failed = [...inputs, ...results].filter(isStored).filter(({ copyStatus }) => copyStatus === 'FAILED');
  return { retried: await retryFiles(services, failed, idempotency), more: false };
}
