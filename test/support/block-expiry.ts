import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { rowKeys } from '../../contract/table.ts';
import { addIndexKeys, type OrderRow } from '../../lambda/model/order.ts';
import type { Stack } from './stack.ts';

/** Writes a WAITING order's row as the sweep does when the stores show that the order was confirmed. */
export async function blockExpiry({ aws }: Stack, orderId: string) {
  const { region, accessKeyId, secretAccessKey, dynamodb: endpoint, table: TableName } = aws;
  const client = new DynamoDBClient({ region, endpoint, credentials: { accessKeyId, secretAccessKey } });
  const table = DynamoDBDocument.from(client, { marshallOptions: { removeUndefinedValues: true } });
  const { Item } = await table.get({ TableName, Key: rowKeys.order(orderId), ConsistentRead: true });
  await table.put({ TableName, Item: addIndexKeys({ ...(Item as OrderRow), expiryBlockedAt: Date.now() }) });
  client.destroy();
}
