import { buildListSortKey, rowKeys } from '../../contract/table.ts';
import { splitIntoChunks } from '../../lambda/lib/arrays.ts';
import { createAwsError } from '../support/faults.ts';
import type { Harness } from '../support/harness.ts';

/** Raises the configurable limits so that only the fixed limits apply. */
export const permissiveSettings = {
  kinds: { default: { price: 1, maxBytes: 2 ** 48 } },
  replication: { maxAttempts: 1 },
  maxOpenBytes: 2 ** 48,
  maxUnfundedBytes: 2 ** 48,
};

export const declareFiles = (count: number, fields = {}) => Array(count).fill({ name: 'a', size: 1, ...fields });

/** Returns the row of a FAILED file whose error message has the maximum stored length. */
export async function createFailedFileRow(harness: Harness, customer) {
  const stop = harness.intercept((call, send) =>
    call.operation === 'CopyObject'
      ? Promise.reject(createAwsError('InvalidRequest', 400, { message: 'x'.repeat(999) }))
      : send(),
  );
  const { id, files } = await harness.createUploadedOrder(customer);
  await harness.drainQueues().finally(stop);
  return (await harness.table.get({ TableName: harness.names.table, Key: rowKeys.file(id, files[0].id) })).Item;
}

/** Copies the replication state of `failedRow` to an order's pending files, which is faster than uploading them. */
export async function markFilesFailed(harness: Harness, orderId: string, failedRow) {
  const TableName = harness.names.table;
  const rows = (await harness.scanRows()).filter((row) => row.orderId === orderId && row.status === 'PENDING');
  for (const batch of splitIntoChunks(rows, 25)) {
    const items = batch.map((row) => ({
      ...failedRow,
      ...row,
      status: 'STORED',
      listSk: buildListSortKey(failedRow.storedAt, `${orderId}#${row.id}`),
    }));
    await harness.table.batchWrite({ RequestItems: { [TableName]: items.map((Item) => ({ PutRequest: { Item } })) } });
  }
}
