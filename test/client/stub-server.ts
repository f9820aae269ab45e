import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface ReceivedRequest extends Pick<IncomingMessage, 'method' | 'headers'> {
  url: string;
  body: Buffer;
}

type StubResponse = { status?: number; json?: unknown; text?: string; headers?: Record<string, string> } | 'drop';

/** For responses that are impossible or slow to obtain from the real stack. */
export async function startStubServer(getResponse: (request: ReceivedRequest, index: number) => StubResponse) {
  const received: ReceivedRequest[] = [];
  const server = createServer(async (incoming, outgoing) => {
    const { method, url = '', headers } = incoming;
    const request = { method, url, headers, body: await buffer(incoming) };
    const response = getResponse(request, received.push(request) - 1);
    if (response === 'drop') outgoing.destroy();
    else
      outgoing.writeHead(response.status ?? 200, response.headers).end(response.text ?? JSON.stringify(response.json));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, received };
}
