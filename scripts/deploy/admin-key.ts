import { DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocument, paginateQuery } from '@aws-sdk/lib-dynamodb';
import { generateKey, KEYS_PARTITION, listKeyItems } from '../../contract/api-keys.ts';

export interface KeyTable {
  client: DynamoDBDocument;
  name: string;
}

export type SaveKey = (key: string, keyId: string) => Promise<void>;

export function openTable(name: string, config: DynamoDBClientConfig): KeyTable {
  return { name, client: DynamoDBDocument.from(new DynamoDBClient(config)) };
}

export async function hasAdminKey({ client, name: TableName }: KeyTable): Promise<boolean> {
  const query = {
    TableName,
    IndexName: 'byOwner',
    KeyConditionExpression: 'ownerPk = :keys',
    ExpressionAttributeValues: { ':keys': KEYS_PARTITION },
  };
  for await (const { Items = [] } of paginateQuery({ client }, query)) {
    for (const { pk, sk } of Items) {
      const { Item } = await client.get({ TableName, Key: { pk, sk }, ConsistentRead: true });
      if (Item?.role === 'admin') return true;
    }
  }
  return false;
}

/** Saves the key before activating it, so a failure never leaves an active admin key that nobody has. */
export async function addAdminKey(table: KeyTable, save: SaveKey): Promise<void> {
  const { key, row } = generateKey({ role: 'admin', label: 'Made at deployment' }, Date.now());
  await save(key, row.id);
  await table.client.transactWrite({
    TransactItems: listKeyItems(row).map((Item) => ({ Put: { TableName: table.name, Item } })),
  });
}
