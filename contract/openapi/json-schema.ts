import * as z from 'zod/mini';
import { ACCOUNT_ID, ACCOUNT_ID_CHARS } from '../ids.ts';
import { namedSchemas } from '../schemas/responses.ts';
import { findFieldDoc } from './fields.ts';

export interface Schema {
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  description?: string;
  examples?: unknown[];
}

export const buildReference = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` });

function convertSchema(schema: z.ZodMiniType, inline?: string): Schema {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    override: ({ zodSchema, jsonSchema: node }) => {
      if (node.format?.startsWith('date')) delete node.pattern;
      // Go's regular expressions have no lookahead.
      if (node.pattern === ACCOUNT_ID.source) node.pattern = `^${ACCOUNT_ID_CHARS}$`;
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
      const name = Object.keys(namedSchemas).find(
        (schemaName) => schemaName !== inline && (namedSchemas[schemaName] as unknown) === zodSchema,
      );
      if (!name) return;
      for (const keyword of Object.keys(node)) delete node[keyword];
      Object.assign(node, buildReference(name));
    },
  });
  // Zod shares the nodes of a reused schema, and each use gets its own description.
  return JSON.parse(JSON.stringify(json));
}

/** Calls `visit` for each schema with `properties`, and passes the names of the fields that enclose it. */
function visitObjects(schema: Schema, scopes: string[], visit: (object: Schema, scopes: string[]) => void): void {
  const { properties, items, anyOf = [], additionalProperties } = schema;
  for (const child of [items, additionalProperties, ...anyOf]) {
    if (typeof child === 'object') visitObjects(child, scopes, visit);
  }
  for (const [name, child] of Object.entries(properties ?? {})) visitObjects(child, [...scopes, name], visit);
  if (properties) visit(schema, scopes);
}

/** With the required fields only, so that it shows a state that can occur. */
export function buildExample(schema: Schema): unknown {
  const { $ref, examples, properties, required = [], items, anyOf } = schema;
  if (examples) return examples[0];
  if ($ref) return buildExample(toComponentSchema($ref.split('/').at(-1) as string));
  if (properties) return Object.fromEntries(required.map((name) => [name, buildExample(properties[name] as Schema)]));
  if (items) return [buildExample(items)];
  if (schema.type === 'boolean') return true;
  return anyOf?.[0] ? buildExample(anyOf[0]) : (schema.const ?? schema.enum?.[0]);
}

function describeFields({ properties = {} }: Schema, scopes: string[]): void {
  for (const [name, field] of Object.entries(properties)) {
    const [description, example = buildExample(field)] = findFieldDoc(scopes, name) ?? [];
    Object.assign(field, { description, examples: [example] });
  }
}

function allowNulls({ properties = {}, required = [] }: Schema): void {
  for (const [name, field] of Object.entries(properties)) {
    if (required.includes(name) || !field.type) continue;
    field.type = [field.type, 'null'].flat();
    field.enum?.push(null);
  }
}

function toDescribedSchema(schema: z.ZodMiniType, scope: string, adjust?: (object: Schema) => void): Schema {
  const json = convertSchema(schema, scope);
  visitObjects(json, [scope], describeFields);
  if (adjust) visitObjects(json, [scope], adjust);
  return json;
}

export const toQuerySchema = (schema: z.ZodMiniType, operationId: string): Schema =>
  toDescribedSchema(schema, operationId);

export const toBodySchema = (schema: z.ZodMiniType, operationId: string): Schema =>
  toDescribedSchema(schema, operationId, allowNulls);

/** A later version may add fields, which a generated client must not reject. */
export const toResponseSchema = (schema: z.ZodMiniType, scope: string): Schema =>
  toDescribedSchema(schema, scope, (object) => delete object.additionalProperties);

const componentSchemas = new Map<string, Schema>();

export function toComponentSchema(name: string): Schema {
  const schema = componentSchemas.get(name) ?? toResponseSchema(namedSchemas[name] as z.ZodMiniType, name);
  componentSchemas.set(name, schema);
  return schema;
}
