import { TransactWriteItemsCommand } from '@aws-sdk/client-dynamodb';
import { marshall } from '@aws-sdk/util-dynamodb';
import { generateKey, listKeyItems } from '../../../contract/api-keys.ts';
import type { DevFile } from '../../../contract/dev-file.ts';
import { authenticateCaller, callApi, parseResponse } from './api-calls.ts';
import type { DataDirectory } from './data-directory.ts';
import type { Invocable } from './local-function.ts';
import type { Services } from './services.ts';

export const DEMO_ACCOUNT = 'demo';
const DEMO_CREDITS = 1000;

interface KeyContext {
  directory: DataDirectory;
  api: Invocable;
  services: Services;
  table: string;
}

async function createAdminKey({ services, table }: KeyContext): Promise<string> {
  const { key, row } = generateKey({ role: 'admin', label: 'tollgate dev' }, Date.now());
  const TransactItems = listKeyItems(row).map((item) => ({ Put: { TableName: table, Item: marshall(item) } }));
  await services.dynamodb.send(new TransactWriteItemsCommand({ TransactItems }));
  return key;
}

/** The fixed idempotency key grants the credits once, however often this runs. */
async function createDemoAccount(api: Invocable, adminKey: string): Promise<string> {
  const sendRequest = async <Result>(
    method: string,
    path: string,
    body: object,
    extraHeaders = {},
  ): Promise<Result> => {
    const headers = { authorization: `Bearer ${adminKey}`, 'content-type': 'application/json', ...extraHeaders };
    return parseResponse(await callApi(api, path, { method, headers, body }));
  };
  const accountPath = `/v1/accounts/${DEMO_ACCOUNT}`;
  await sendRequest('PUT', accountPath, {});
  await sendRequest('POST', `${accountPath}/credits`, { amount: DEMO_CREDITS }, { 'idempotency-key': 'tollgate-dev' });
  const scope = { role: 'account', accountId: DEMO_ACCOUNT, label: 'tollgate dev' };
  return (await sendRequest<{ key: string }>('POST', '/v1/keys', scope)).key;
}

/** Reuses the previous run's keys unless the API rejects them. */
export async function ensureKeys(context: KeyContext): Promise<Pick<DevFile, 'adminKey' | 'demoKey'>> {
  const { directory, api } = context;
  const getOrCreateKey = async (name: 'adminKey' | 'demoKey', create: () => Promise<string>): Promise<string> => {
    const storedKey = await directory.getValue(name);
    return storedKey && (await authenticateCaller(api, `Bearer ${storedKey}`))
      ? storedKey
      : directory.setValue(name, await create());
  };
  const adminKey = await getOrCreateKey('adminKey', () => createAdminKey(context));
  return { adminKey, demoKey: await getOrCreateKey('demoKey', () => createDemoAccount(api, adminKey)) };
}
