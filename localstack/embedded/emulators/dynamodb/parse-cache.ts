type Values = Record<string, object>;

interface Context {
  attrNames?: Record<string, string>;
  attrVals?: Values;
  unusedAttrNames: Record<string, boolean>;
  unusedAttrVals: Record<string, boolean>;
  isKeyCondition?: boolean;
}

export interface Parser {
  /** Returns a syntax tree that references the context's value objects, or an error message. */
  parse(expression: string, options: { context: Context }): unknown;
}

type Template = (values: Values) => unknown;

const MAX_TEMPLATES = 2000;
/** Not cacheable: the parser validates these operands by value, and all others only by type. */
const DEPENDS_ON_VALUES = /between|attribute_type/i;

/**
 * dynalite's parsers backtrack, which takes milliseconds on nested parentheses. This parses each combination of
 * expression, names and value types once, and substitutes later requests' values into a copy of the tree.
 */
export function cacheParseResults(parser: Parser): void {
  const { parse } = parser;
  const templates = new Map<string, Template>();
  parser.parse = (expression, { context }) => {
    if (DEPENDS_ON_VALUES.test(expression)) return parse(expression, { context });
    const values = context.attrVals ?? {};
    const types = Object.entries(values).map(([name, value]) => [name, Object.keys(value)]);
    const cacheKey = JSON.stringify([expression, context.attrNames, types, context.isKeyCondition]);
    let template = templates.get(cacheKey);
    if (!template) {
      const placeholders = new Map(Object.entries(values).map(([name, value]) => [value, name]));
      template = toTemplate(parse(expression, { context }), placeholders);
      if (templates.size >= MAX_TEMPLATES) templates.clear();
      templates.set(cacheKey, template);
    }
    for (const name of expression.match(/[#:]\w+/g) ?? []) {
      delete (name.startsWith('#') ? context.unusedAttrNames : context.unusedAttrVals)[name];
    }
    return template(values);
  };
}

function toTemplate(node: unknown, placeholders: Map<unknown, string>): Template {
  const name = placeholders.get(node);
  if (name) return (values) => values[name];
  if (typeof node !== 'object' || node === null) return () => node;
  if (Array.isArray(node)) {
    const elements = node.map((element) => toTemplate(element, placeholders));
    return (values) => elements.map((element) => element(values));
  }
  const fields = Object.entries(node).map(([key, child]) => [key, toTemplate(child, placeholders)] as const);
  return (values) => Object.fromEntries(fields.map(([key, field]) => [key, field(values)]));
}
