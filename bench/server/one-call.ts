// A minimal SDK handler: the lower bound for a cold start.
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { environmentNames } from '../../contract/topology.ts';
import { buildClientConfig } from '../../lambda/aws/context.ts';
import { systemClock } from '../../lambda/lib/clock.ts';

const client = new DynamoDBClient(buildClientConfig({ env: process.env, clock: systemClock }, 'dynamodb'));

export async function handler(): Promise<{ statusCode?: number }> {
  const input = { TableName: process.env[environmentNames.table], Key: { pk: { S: 'none' }, sk: { S: 'none' } } };
  return { statusCode: (await client.send(new GetItemCommand(input))).$metadata.httpStatusCode };
}
