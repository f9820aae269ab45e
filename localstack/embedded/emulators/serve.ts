import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toServiceError } from './errors.ts';
import type { Store } from './store.ts';

export interface Emulator {
  url: string;
  /** Closes open connections without waiting for them. */
  close(): Promise<void>;
}

export interface EmulatorOptions {
  dir: string;
  /** @default 0, any free port */
  port?: number;
  /** The clock for expiry, visibility timeouts and timestamps, in epoch milliseconds. */
  now?: () => number;
}

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** Listens on loopback, and closes the store with the server. The handler responds to `Expect: 100-continue` itself. */
export async function startServer(store: Store, port: number | undefined, handler: Handler): Promise<Emulator> {
  const listener = (request: IncomingMessage, response: ServerResponse): void => {
    handler(request, response).catch(() => response.destroy());
  };
  // Uploads may be slow, and closing an idle socket races with a client that is about to reuse it.
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, listener).on('checkContinue', listener);
  const close = async (): Promise<void> => {
    server.close();
    server.closeAllConnections();
    await store.close();
  };
  try {
    await once(server.listen({ port: port ?? 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  } catch (error) {
    await close();
    throw error;
  }
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

export function acceptBody(request: IncomingMessage, response: ServerResponse): IncomingMessage {
  if (request.headers.expect) response.writeContinue();
  return request;
}

export async function readBody(request: IncomingMessage, response: ServerResponse): Promise<Buffer> {
  const chunks: Buffer[] = [];
  acceptBody(request, response).on('data', (chunk) => chunks.push(chunk));
  await once(request, 'end');
  return Buffer.concat(chunks);
}

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

/** Implements the AWS JSON protocol that SQS and DynamoDB share. */
export function createJsonProtocolHandler(
  store: Store,
  run: (operation: string, input: unknown, request: IncomingMessage) => unknown,
): Handler {
  return async (request, response) => {
    // Prevents DNS rebinding, because these services do not verify signatures.
    if (!LOOPBACK_HOST.test(request.headers.host ?? '')) return void response.writeHead(403).end();
    let output: unknown;
    try {
      const operation = String(request.headers['x-amz-target']).split('.').pop() ?? '';
      output = await run(operation, JSON.parse(String(await readBody(request, response)) || '{}'), request);
    } catch (error) {
      const { status, code, message, fields } = toServiceError(error);
      response.statusCode = status;
      output = { __type: code, message, ...fields };
    }
    await store.flush();
    response.setHeader('content-type', 'application/x-amz-json-1.0').end(JSON.stringify(output ?? {}));
  };
}
