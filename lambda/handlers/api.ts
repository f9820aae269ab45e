import { fileURLToPath } from 'node:url';
import { createApiApp } from '../http/api-app.ts';
import { createGatewayHandler } from '../http/gateway.ts';
import { createServices } from '../services.ts';

export const handler = createGatewayHandler(
  createApiApp(createServices(), fileURLToPath(new URL('public', import.meta.url))),
);
