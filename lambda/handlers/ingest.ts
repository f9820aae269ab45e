import { createIngestHandler } from '../consumers/ingest.ts';
import { createServices } from '../services.ts';

export const handler = createIngestHandler(createServices());
