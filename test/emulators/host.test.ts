import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { startServers } from '../support/servers.ts';

test('the DynamoDB emulator accepts only a loopback Host header', async () => {
  const servers = await startServers('embedded');
  onTestFinished(servers.close);
  async function getStatusWithHost(host) {
    const headers = { host, 'x-amz-target': 'DynamoDB_20120810.ListTables' };
    const [response] = await once(request(servers.dynamodb, { method: 'POST', headers }).end('{}'), 'response');
    return response.resume().statusCode;
  }
  expect([await getStatusWithHost('localhost:1'), await getStatusWithHost('rebound.example')]).toEqual([200, 403]);
});
