import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import type { DataDirectory } from './data-directory.ts';
import { isPortInUse, startOnPreviousPort } from './ports.ts';

/** Binds the gateway's port at startup, and queues requests until `open` is called. */
export interface GatewayListener {
  url: string;
  open(gateway: Hono): void;
  close(): void;
}

async function listen(port: number): Promise<GatewayListener> {
  const { promise: opened, resolve } = Promise.withResolvers<RequestListener>();
  // Closing an idle socket races with a client that is about to reuse it.
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => (await opened)(request, response));
  await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    open: (gateway) => resolve(getRequestListener(gateway.fetch)),
    close: () => server.close().closeAllConnections(),
  };
}

export function bindGatewayPort(directory: DataDirectory, port: number): Promise<GatewayListener> {
  if (port === 0) return startOnPreviousPort(directory, 'gateway', listen);
  return listen(port).catch((error) => {
    if (!isPortInUse(error)) throw error;
    throw new Error(
      `Port ${port} is in use. Stop the process that listens on it, or pass another --port (0 selects a free one).`,
    );
  });
}
