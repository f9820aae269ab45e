import { createConfirmApp } from '../http/confirm-app.ts';
import { createGatewayHandler } from '../http/gateway.ts';
import { createServices } from '../services.ts';

export const handler = createGatewayHandler(createConfirmApp(createServices()));
