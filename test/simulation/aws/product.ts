import { createDeliverHandler } from '../../../lambda/consumers/deliver.ts';
import { createIngestHandler } from '../../../lambda/consumers/ingest.ts';
import { createReplicateHandler } from '../../../lambda/consumers/replicate.ts';
import { createApiApp } from '../../../lambda/http/api-app.ts';
import { createConfirmApp } from '../../../lambda/http/confirm-app.ts';
import { createGatewayHandler } from '../../../lambda/http/gateway.ts';
import { createSweepHandler } from '../../../lambda/sweep/sweep.ts';

// The entry point of `bundleHandlers`, and the simulation's only import of `lambda/`.
export { createServices } from '../../../lambda/services.ts';

export const createHandlers = (services) => ({
  api: createGatewayHandler(createApiApp(services)),
  confirm: createGatewayHandler(createConfirmApp(services)),
  ingest: createIngestHandler(services),
  replicate: createReplicateHandler(services),
  deliver: createDeliverHandler(services),
  sweep: createSweepHandler(services),
});
