import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** Serves GetSecretValue from `secrets`. An entry is a secret's value, or `{status, type}` for an error. */
export async function startSecretsManager(secrets: Record<string, string | { status: number; type: string }>) {
  const server = createServer(async (request, response) => {
    const entry = secrets[(await json(request)).SecretId] ?? { status: 400, type: 'ResourceNotFoundException' };
    if (typeof entry === 'string') return response.end(JSON.stringify({ SecretString: entry }));
    return response.writeHead(entry.status).end(JSON.stringify({ __type: entry.type }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
