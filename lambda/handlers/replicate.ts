import { createReplicateHandler } from '../consumers/replicate.ts';
import { createServices } from '../services.ts';

export const handler = createReplicateHandler(createServices());
