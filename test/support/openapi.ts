import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

/** Validates responses against an OpenAPI document with Ajv, independently of the zod schemas that generated it. */
export function createResponseValidator(openDocument) {
  // Published objects allow further fields. Here, a field that the document lacks is an error.
  const document = JSON.parse(JSON.stringify(openDocument), (_, node) =>
    node?.type === 'object' && node.properties ? { ...node, additionalProperties: false } : node,
  );
  const ajv = addFormats(new Ajv({ strict: false }));
  const operations = Object.values(document.paths).flatMap((methods) => Object.values(methods));
  const validators = new Map();
  return (operationId: string, { status, headers, body }) => {
    const { responses } = operations.find((operation) => operation.operationId === operationId);
    const { content } = status < 300 ? responses[status] : document.components.responses.Problem;
    if (!content) return body === undefined ? [] : ['unexpected response body'];
    const { schema } = content[headers['content-type']];
    if (!validators.has(schema)) validators.set(schema, ajv.compile({ ...schema, components: document.components }));
    const validate = validators.get(schema);
    return validate(body) ? [] : validate.errors;
  };
}
