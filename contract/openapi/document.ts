import type * as z from 'zod/mini';
import { type Route, routes } from '../routes.ts';
import { bodySchemas, querySchemas } from '../schemas/requests.ts';
import { namedSchemas, responseSchemas } from '../schemas/responses.ts';
import type { RouteName } from '../types/api.ts';
import { exampleIds } from './example-values.ts';
import {
  buildExample,
  buildReference,
  type Schema,
  toBodySchema,
  toComponentSchema,
  toQuerySchema,
  toResponseSchema,
} from './json-schema.ts';
import { type OperationDoc, operationDocs } from './operations.ts';
import { buildCurlSample, listPathVariables, quickstart } from './samples.ts';

type Json = Record<string, unknown>;
type Schemas = Partial<Record<RouteName, z.ZodMiniType>>;

const buildContent = (schema: Schema, example = buildExample(schema), type = 'application/json'): Json => ({
  [type]: { schema, example },
});

function buildParameters(name: RouteName, { path, idempotencyKey }: Route): Json[] {
  const querySchema = (querySchemas as Schemas)[name];
  const queryFields = Object.entries((querySchema && toQuerySchema(querySchema, name).properties) ?? {});
  const text = { type: 'string' };
  const header = {
    ...{ name: 'Idempotency-Key', in: 'header', required: idempotencyKey === 'required', schema: text },
    description: 'Your own id for this call. A repeat with the same key changes nothing, and returns the same outcome.',
    example: 'invoice-2041',
  };
  return [
    ...listPathVariables(path).map(([parameterName, variable]) => ({
      ...{ name: parameterName, in: 'path', required: true, schema: text },
      description: `The ${variable.replace('_ID', '').toLowerCase()}'s id.`,
      example: exampleIds[variable],
    })),
    ...queryFields.map(([parameterName, { description, examples = [], ...schema }]) => ({
      ...{ name: parameterName, in: 'query', schema },
      ...{ description, example: examples[0] },
    })),
    ...(idempotencyKey ? [header] : []),
  ];
}

function buildOperation(name: RouteName, tag: string, [summary, description, sampleBody]: OperationDoc): Json {
  const route: Route = routes[name];
  const body = (bodySchemas as Schemas)[name];
  return {
    ...{ operationId: name, tags: [tag], summary, description },
    ...(route.roles === 'public' ? { security: [] } : { 'x-roles': [...route.roles, 'admin'] }),
    'x-codeSamples': [{ lang: 'Shell', source: buildCurlSample(route, sampleBody) }],
    parameters: buildParameters(name, route),
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: buildContent(toBodySchema(body, name), sampleBody),
    },
    responses: {
      [route.status ?? 200]: {
        description: 'Success',
        content: route.status === 204 ? undefined : buildContent(toResponseSchema(responseSchemas[name], name)),
      },
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

export function buildOpenApiDocument(): Json {
  const paths: Record<string, Json> = {};
  for (const [tag, docs] of Object.entries(operationDocs)) {
    for (const [name, doc] of Object.entries(docs) as [RouteName, OperationDoc][]) {
      const { path, method } = routes[name];
      paths[path] = { ...paths[path], [method.toLowerCase()]: buildOperation(name, tag, doc) };
    }
  }
  const problemContent = buildContent(buildReference('Problem'), undefined, 'application/problem+json');
  return {
    openapi: '3.1.0',
    info: { title: 'Tollgate', version: '1', description: 'Uploads that are replicated, confirmed and charged once.' },
    'x-quickstart': quickstart,
    servers: [{ url: '.' }],
    tags: Object.keys(operationDocs).map((name) => ({ name })),
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer', description: 'An API key, an order token or a JWT.' },
      },
      responses: { Problem: { description: 'An error, as in RFC 9457', content: problemContent } },
      schemas: Object.fromEntries(Object.keys(namedSchemas).map((name) => [name, toComponentSchema(name)])),
    },
  };
}
