import { execFileSync } from 'node:child_process';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { buildOpenApiDocument } from '../../contract/openapi/document.ts';
import { routes } from '../../contract/routes.ts';
import { hasProgram } from '../support/servers.ts';

const document = JSON.parse(JSON.stringify(buildOpenApiDocument()));
const operations = Object.values(document.paths).flatMap((methods) => Object.values(methods));

/** Every object in the document, with its JSON pointer. */
function* listNodes(node, pointer = '#') {
  if (typeof node !== 'object' || node === null) return;
  yield [pointer, node];
  for (const [name, child] of Object.entries(node))
    if (!name.startsWith('example')) yield* listNodes(child, `${pointer}/${name.replaceAll('/', '~1')}`);
}

const nodes = [...listNodes(document)];
const fields = nodes.filter(([pointer]) => /\/properties\/[^/]+$/.test(pointer));
const parameters = nodes.filter(([pointer]) => /\/parameters\/\d+$/.test(pointer));
const patterns = [...new Set(nodes.flatMap(([, { pattern }]) => pattern ?? []))];

test('every route, field and parameter has a description', () => {
  expect(operations.map(({ operationId }) => operationId).sort()).toEqual(Object.keys(routes).sort());
  expect(operations.filter(({ summary, description }) => !summary || !description)).toEqual([]);
  expect(fields.length).toBeGreaterThan(400);
  expect([...fields, ...parameters].filter(([, { description }]) => !description).map(([pointer]) => pointer)).toEqual(
    [],
  );
});

test('every field, parameter, request and response has an example that is valid', () => {
  const ajv = addFormats(new Ajv({ strict: false, code: { optimize: false } })).addSchema(document, 'api');
  const examples = [
    ...fields.map(([pointer, { examples }]) => [pointer, examples[0]]),
    ...nodes.filter(([, { schema }]) => schema).map(([pointer, { example }]) => [`${pointer}/schema`, example]),
  ];
  const isValid = ([pointer, example]) =>
    example !== undefined && example !== null && ajv.validate(`api${encodeURI(pointer)}`, example);
  expect(examples.filter((example) => !isValid(example))).toEqual([]);
});

test("every pattern compiles with RE2, which is Go's syntax", () => {
  expect(patterns.length).toBeGreaterThan(4);
  for (const pattern of patterns) expect(() => RE2JS.compile(pattern), pattern).not.toThrow();
  expect(() => RE2JS.compile('^(?!a)')).toThrow();
});

test.runIf(hasProgram('python3'))('every pattern compiles in Python, with no warning', () => {
  const script = 'import json, re, sys; print(len([re.compile(each) for each in json.load(sys.stdin)]))';
  const output = execFileSync('python3', ['-W', 'error', '-c', script], { input: JSON.stringify(patterns) });
  expect(Number(output)).toBe(patterns.length);
});
