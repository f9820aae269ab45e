import * as fc from 'fast-check';

const PROTOTYPE_KEYS = ['__proto__', 'constructor', 'toString', 'hasOwnProperty'];
const FRAGMENTS = [
  ...PROTOTYPE_KEYS,
  ...'\0\n\t "\'\\/.#%&+:;=?*{}<>~é한😀\u2028\u202e\ufeff',
  '\ud800',
  '\udfff',
  '..',
  '%ff',
  'a',
  '1',
];

export const edgeCaseText = fc.oneof(
  fc.string({ unit: fc.constantFrom(...FRAGMENTS), maxLength: 6 }),
  fc.string({ unit: 'binary' }),
  fc.string(),
  fc
    .tuple(fc.constantFrom('a', '9', '한', '😀', '\ud800'), fc.constantFrom(64, 65, 200, 256, 1000, 1025, 5000))
    .map(([fragment, count]) => fragment.repeat(count)),
);

export const buildNestedJson = (depth: number, open = '[', close = ']') =>
  `${open.repeat(depth)}0${close.repeat(depth)}`;

const NUMBERS = '0 -0 -1 1 2 0.5 1e3 1e21 1e999 -1e999 5e-324 4294967296 9007199254740991 9007199254740993'.split(' ');

/** JSON source text, because `JSON.stringify` cannot produce some of these values. */
export const edgeCaseJson = fc.oneof(
  fc.constantFrom(...NUMBERS, '9'.repeat(400)),
  fc.constantFrom('null', 'true', 'false', '[]', '{}', '""', '[null]', '{"__proto__":{"privileged":true}}'),
  fc.constantFrom(...PROTOTYPE_KEYS).map((name) => `{"${name}":1}`),
  edgeCaseText.map((text) => JSON.stringify(text)),
  fc.json({ maxDepth: 2 }),
  fc
    .constantFrom(40, 2000, 8000, 100_000)
    .chain((depth) => fc.constantFrom(buildNestedJson(depth), buildNestedJson(depth, '{"a":', '}'))),
);

const PLACEHOLDER = '"<placeholder>"';

function listLocations(parent: object): [object, string][] {
  return Object.entries(parent).flatMap(([key, value]) => [
    [parent, key],
    ...(typeof value === 'object' && value !== null ? listLocations(value) : []),
  ]);
}

const MUTATORS = {
  replace: (parent, key) => Reflect.set(parent, key, JSON.parse(PLACEHOLDER)),
  remove: (parent, key) => (Array.isArray(parent) ? parent.splice(key, 1) : Reflect.deleteProperty(parent, key)),
  extend: (parent, key, text) => typeof parent[key] === 'string' && Reflect.set(parent, key, parent[key] + text),
  repeat: (parent, key) => Array.isArray(parent[key]) && parent[key].push(...parent[key]),
  add: (parent, key, text) =>
    parent[key] instanceof Object &&
    !Array.isArray(parent[key]) &&
    Reflect.defineProperty(parent[key], text, { value: JSON.parse(PLACEHOLDER), enumerable: true }),
};

/** A single mutation of a valid value. Unlike random text, it reaches the checks that follow parsing. */
export const mutation = fc.record({
  locationIndex: fc.nat(999),
  mutator: fc.constantFrom('replace', 'replace', ...Object.keys(MUTATORS)),
  json: edgeCaseJson,
  text: fc.oneof(fc.constantFrom(...PROTOTYPE_KEYS), edgeCaseText),
});

export function applyMutation(valid: unknown, { locationIndex, mutator, json, text }): string {
  const root = { value: JSON.parse(JSON.stringify(valid)) };
  const locations = listLocations(root);
  MUTATORS[mutator](...locations[locationIndex % locations.length], text);
  return (JSON.stringify(root.value) ?? 'null').replace(PLACEHOLDER, () => json);
}
