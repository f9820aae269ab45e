import { type DynamoDB, paginateScan } from '@aws-sdk/client-dynamodb';

/** Ledger entries stay, because the journal waits for a missing one. */
const PRUNED_PARTITION = /^(ACCOUNT|IDEMPOTENCY|KEY|ORDER)#/;
const MAX_BATCH_SIZE = 25;

/** moto copies the whole table for each item of a transaction, so earlier tests' rows would slow the later ones. */
export async function pruneRows(client: DynamoDB, TableName: string) {
  const pages = await Array.fromAsync(paginateScan({ client }, { TableName, ProjectionExpression: 'pk, sk' }));
  const requests = pages
    .flatMap(({ Items }) => Items)
    .filter(({ pk }) => PRUNED_PARTITION.test(pk.S))
    .map((Key) => ({ DeleteRequest: { Key } }));
  while (requests.length > 0)
    await client.batchWriteItem({ RequestItems: { [TableName]: requests.splice(0, MAX_BATCH_SIZE) } });
}
