import type { ComponentChildren, VNode } from 'preact';
import { formatNumber } from '../../client/format.ts';
import { buildAnchorHref, type Schema } from './document.ts';
import { Prose } from './prose.tsx';

function renderType(schema: Schema): ComponentChildren {
  const name = schema.$ref?.split('/').at(-1);
  if (name) return <a href={buildAnchorHref(name)}>{name}</a>;
  if (schema.items) return <>array of {renderType(schema.items)}</>;
  const values = schema.const === undefined ? schema.enum : [schema.const];
  const [type = 'any JSON'] = [schema.type].flat();
  return values?.flatMap((value) => (value === null ? [] : JSON.stringify(value))).join(' | ') ?? schema.format ?? type;
}

function formatConstraints({ minimum, maximum, maxLength, maxItems, pattern }: Schema): string {
  const bounds = { 'at least': minimum, 'at most': maximum, 'length up to': maxLength ?? maxItems };
  const boundTexts = Object.entries(bounds).map(
    ([label, bound]) => bound !== undefined && `${label} ${formatNumber(bound)}`,
  );
  return [...boundTexts, pattern && `matches ${pattern}`].filter(Boolean).join(', ');
}

export function Property({ name, schema, note }: { name: string; schema: Schema; note?: string }): VNode {
  const itemSchema = schema.items ?? schema;
  const constraints = formatConstraints(schema);
  return (
    <li>
      <code>{name}</code> <span class="muted">{renderType(schema)}</span> {note && <span class="tag">{note}</span>}
      <small>
        <Prose text={schema.description ?? ''} /> {constraints && `(${constraints})`}
      </small>
      {itemSchema.properties && <SchemaView schema={itemSchema} />}
    </li>
  );
}

export function SchemaView({ schema }: { schema: Schema }): VNode {
  const variants = schema.anyOf ?? schema.oneOf;
  if (variants) {
    return (
      <>
        <p class="muted">One of:</p>
        {variants.map((variant) => (
          <SchemaView key={JSON.stringify(variant)} schema={variant} />
        ))}
      </>
    );
  }
  if (!schema.properties) return <p>{renderType(schema)}</p>;
  return (
    <ul class="properties">
      {Object.entries(schema.properties).map(([name, propertySchema]) => (
        <Property
          key={name}
          name={name}
          schema={propertySchema}
          note={schema.required?.includes(name) ? undefined : 'optional'}
        />
      ))}
    </ul>
  );
}
