/** The subset of JSON Schema that Tollgate's OpenAPI document uses. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  const?: unknown;
  enum?: unknown[];
  pattern?: string;
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  maxItems?: number;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export interface Body {
  content?: Record<string, { schema: Schema; example: unknown }>;
}

export interface Operation {
  method: string;
  path: string;
  operationId: string;
  summary: string;
  description: string;
  'x-codeSamples': { source: string }[];
  tags: string[];
  'x-roles'?: string[];
  parameters: { name: string; in: string; required?: boolean; description: string; schema: Schema }[];
  requestBody?: Body;
  responses: Record<string, Body>;
}

export interface ApiDocument {
  info: { description: string };
  'x-quickstart': { title: string; command: string }[];
  tags: { name: string }[];
  paths: Record<string, Record<string, Omit<Operation, 'method' | 'path'>>>;
  components: { schemas: Record<string, Schema> };
}

export async function fetchDocument(options: RequestInit): Promise<ApiDocument> {
  const response = await fetch('openapi.json', options);
  if (!response.ok) throw new Error(`GET openapi.json returned HTTP ${response.status}.`);
  return response.json();
}

export function listOperations({ paths }: ApiDocument): Operation[] {
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
}

export const getContent = (body?: Body): { schema: Schema; example: unknown } | undefined =>
  Object.values(body?.content ?? {})[0];

/** A fragment-only href would resolve against `<base>`, which is the console's URL. */
export const buildAnchorHref = (id: string): string => `docs#${id}`;
