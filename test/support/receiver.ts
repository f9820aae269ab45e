import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Starts a webhook endpoint. Assign `respond` to change its response. */
export async function listenForWebhooks() {
  const receiver = { url: '', requests: [], events: [], respond: (response) => response.end() };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    receiver.requests.push({ body, headers: request.headers, path: request.url });
    receiver.events.push(JSON.parse(body));
    receiver.respond(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  receiver.url = `http://127.0.0.1:${server.address().port}/hook`;
  return Object.assign(receiver, { [Symbol.dispose]: () => server.close().closeAllConnections() });
}

/** Starts a webhook endpoint that closes when the current test finishes. */
export async function startReceiver() {
  const receiver = await listenForWebhooks();
  onTestFinished(receiver[Symbol.dispose]);
  return receiver;
}
