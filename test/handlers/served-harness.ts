import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { useHarness } from './fixture.ts';

/** A harness whose API is also served over HTTP, at `url`. */
export async function useServedHarness(options?: Parameters<typeof useHarness>[0]) {
  const harness = await useHarness(options);
  const server = createServer(async (request, response) => {
    const { method, url: path, headers } = request;
    const reply = await harness.transport({ method, path, headers, body: await text(request) });
    response.writeHead(reply.status, reply.headers).end(reply.text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { ...harness, url: `http://127.0.0.1:${server.address().port}` };
}
