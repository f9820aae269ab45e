import { join } from 'node:path';
import { type Output, PUBLIC_DIR } from './dist.ts';

export async function buildOpenApi(): Promise<Output[]> {
  const { buildOpenApiDocument } = await import('../../contract/openapi/document.ts');
  return [{ path: join(PUBLIC_DIR, 'openapi.json'), text: JSON.stringify(buildOpenApiDocument()) }];
}
