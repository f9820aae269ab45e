import type { VNode } from 'preact';
import type { Tone } from '../ui/badge.tsx';
import { buildAnchorHref, getContent, type Operation } from './document.ts';
import { Prose } from './prose.tsx';
import { Property, SchemaView } from './schema.tsx';

const methodTones: Record<string, Tone> = {
  GET: 'info',
  POST: 'success',
  PUT: 'warning',
  PATCH: 'warning',
  DELETE: 'danger',
};

export function OperationView({ operation }: { operation: Operation }): VNode {
  const { operationId, method, path, summary, parameters, requestBody, responses } = operation;
  const bodySchema = getContent(requestBody)?.schema;
  const [status, response] = Object.entries(responses)[0] ?? [];
  const responseContent = getContent(response);
  return (
    <details class="operation" id={operationId}>
      <summary>
        <span class={`method ${methodTones[method]}`}>{method}</span>
        <code>{path}</code>
        <span class="muted">{summary}</span>
      </summary>
      <div class="padded stack">
        <p>
          <Prose text={operation.description} />
        </p>
        <p class="muted">
          For {operation['x-roles']?.join(', ') ?? 'anyone, with no key'}. In the SDK:{' '}
          <a href={buildAnchorHref(operationId)}>
            <code>{operationId}</code>
          </a>
          .
        </p>
        <pre>{operation['x-codeSamples'][0]?.source}</pre>
        {parameters.length > 0 && (
          <>
            <h3>Parameters</h3>
            <ul class="properties">
              {parameters.map((parameter) => (
                <Property
                  key={parameter.name}
                  name={parameter.name}
                  schema={{ ...parameter.schema, description: parameter.description }}
                  note={parameter.required ? parameter.in : `${parameter.in}, optional`}
                />
              ))}
            </ul>
          </>
        )}
        {bodySchema && <h3>Body</h3>}
        {bodySchema && <SchemaView schema={bodySchema} />}
        <h3>Response: {status}</h3>
        {responseContent ? <SchemaView schema={responseContent.schema} /> : <p>No content.</p>}
        {responseContent && <pre>{JSON.stringify(responseContent.example, null, 2)}</pre>}
      </div>
    </details>
  );
}
