import { createDeliverHandler } from '../consumers/deliver.ts';
import { createServices } from '../services.ts';

export const handler = createDeliverHandler(createServices());
