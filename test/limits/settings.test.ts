import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GiB } from '../../contract/limits.ts';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import { calculatePrice } from '../../lambda/model/pricing.ts';
import { manual, parseQuantity, readTableRows, stripBackticks } from './manual.ts';

const rows = readTableRows('Setting').map(([path, defaultValue, range]) => ({
  path: stripBackticks(path),
  defaultValue,
  range,
}));
const buildMinimalSettings = () => ({
  kinds: { x: { price: 1, slots: { x: {} } } },
  replication: {},
  replica: {},
  jwt: { issuer: 'https://login.example', audience: 'a' },
});

const splitPath = (path: string) => path.replaceAll('*', 'x').split('.');
const getAtPath = (root, segments: string[]) => segments.reduce((parent, segment) => parent[segment], root);

function resolveSettingAt(path: string, value: unknown) {
  const [input, segments] = [buildMinimalSettings(), splitPath(path)];
  getAtPath(input, segments.slice(0, -1))[segments.at(-1)] = value;
  return getAtPath(resolveSettings(input), segments);
}

test('the manual names exactly the settings that the types declare', () => {
  const source = readFileSync(new URL('../../contract/settings.ts', import.meta.url), 'utf8');
  const declared = [...source.matchAll(/^ {2}readonly (\w+)/gm)].map(([, name]) => name);
  const documented = rows.flatMap(({ path }) => path.split('.')).filter((name) => name !== '*');
  expect(new Set(documented)).toEqual(new Set(declared));
});

test.each(rows.filter(({ defaultValue }) => defaultValue !== 'required'))(
  '$path has its documented default',
  ({ path, defaultValue }) => {
    const expected = defaultValue.startsWith('`')
      ? JSON.parse(stripBackticks(defaultValue))
      : parseQuantity(defaultValue);
    expect(resolveSettingAt(path, undefined)).toEqual(expected);
  },
);

test.each(rows.filter(({ defaultValue }) => defaultValue === 'required'))('$path is required', ({ path }) => {
  expect(() => resolveSettingAt(path, undefined)).toThrow(splitPath(path).join('.'));
});

test.each(rows.filter(({ range }) => /^\d+ to /.test(range)))('$path takes $range, and no more', ({ path, range }) => {
  const [min, max] = range.split(' to ').map(parseQuantity);
  for (const value of [min, max]) expect(resolveSettingAt(path, value)).toBe(value);
  for (const value of [min - 1, max + 1, min + 0.5])
    expect(() => resolveSettingAt(path, value)).toThrow(`from ${min} to ${max}`);
});

test("the manual's example is valid, and costs what the manual says", () => {
  const { kinds } = resolveSettings(JSON.parse(/```json\n(.*?)```/s.exec(manual)[1]));
  expect(manual).toContain(`= ${calculatePrice(kinds.transcode, 3, 1.2 * GiB)}.`);
});
