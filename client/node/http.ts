import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import manifest from '../../package.json' with { type: 'json' };
import { createNetworkError, createStallError, TollgateError } from '../errors.ts';
import type { HttpRequest, HttpResponse, SendText } from '../http.ts';
import { createChildSignal } from '../retry.ts';

type WriteBody = (outgoing: ClientRequest) => Promise<unknown>;

/** Resolves once the response headers have arrived. Node's global agents keep connections alive. */
export function openRequest(request: HttpRequest<WriteBody>): Promise<IncomingMessage> {
  const { method, url, headers, body: writeBody, stallMs } = request;
  const signal = createChildSignal(request.signal);
  return new Promise((resolve, reject) => {
    const outgoing = (url.startsWith('https:') ? https : http).request(url, {
      method,
      headers: { 'user-agent': `tollgate/${manifest.version}`, ...headers },
      signal,
      timeout: stallMs,
    });
    let incoming: IncomingMessage | undefined;
    outgoing.on('timeout', () => (incoming ?? outgoing).destroy(createStallError(url)));
    outgoing.on('error', reject);
    outgoing.on('response', (response) => {
      incoming = response;
      // A store may reject a request before it has read the body, and then the rest need not be sent.
      response.on('end', () => outgoing.writableEnded || outgoing.destroy());
      resolve(response);
    });
    writeBody(outgoing).catch((error: Error) => outgoing.destroy(error));
  });
}

export function toTransportError(
  error: unknown,
  { url, signal }: Pick<HttpRequest<unknown>, 'url' | 'signal'>,
): unknown {
  if (signal?.aborted) return signal.reason;
  if (error instanceof TollgateError) return error;
  const isMalformedRequest = error instanceof TypeError;
  return isMalformedRequest ? error : createNetworkError(url, error);
}

export async function sendRequest(request: HttpRequest<WriteBody>): Promise<HttpResponse> {
  try {
    const response = await openRequest(request);
    return {
      status: response.statusCode ?? 0,
      text: await text(response),
      retryAfter: response.headers['retry-after'],
    };
  } catch (error) {
    throw toTransportError(error, request);
  }
}

export const sendText: SendText = (request) =>
  sendRequest({ ...request, body: async (outgoing) => outgoing.end(request.body) });
