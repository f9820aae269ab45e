import { posix, win32 } from 'node:path';
import { crc32 } from 'node:zlib';
import { parse } from 'content-disposition';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { combineCrc32 } from '../../contract/crc32.ts';
import { GiB, getPartSize, limits, MiB, splitIntoParts } from '../../contract/limits.ts';
import { fileInput } from '../../contract/schemas/files.ts';
import { resolveSettings, SettingsError } from '../../contract/schemas/settings.ts';
import { signDownload } from '../../lambda/files/downloads.ts';
import { applyMutation, edgeCaseText, mutation } from './arbitraries.ts';
import { assertProperty } from './assert-property.ts';

const parseFileInput = (fields: object) => fileInput.safeParse({ name: 'a', size: 1, ...fields }).data;

describe('a file name', () => {
  const pathLike = fc.string({ unit: fc.constantFrom('/', '\\', '.', '..', 'a', 'C:', ' ', 'é'), maxLength: 8 });
  const acceptedName = fc
    .oneof(pathLike, edgeCaseText)
    .map((name) => parseFileInput({ name })?.name)
    .filter((name) => name !== undefined);

  test('that is accepted stays inside its directory, and normalization is idempotent', () =>
    assertProperty(
      2000,
      fc.property(acceptedName, (name) => {
        expect(posix.resolve('/directory', name)).toBe(`/directory/${name}`);
        expect(win32.isAbsolute(name)).toBe(false);
        expect(name.isWellFormed()).toBe(true);
        expect(parseFileInput({ name })?.name).toBe(name);
      }),
    ));

  test('that is accepted round-trips through an ASCII-only Content-Disposition header', () =>
    assertProperty(
      1000,
      fc.property(acceptedName, async (name) => {
        const store = { presign: async ({ query }) => query['response-content-disposition'] };
        const header = await signDownload({ settings: {} }, store, { name });
        expect(header).toMatch(/^[ -~]+$/);
        expect(parse(header).parameters.filename).toBe(posix.basename(name));
      }),
    ));

  test('means the same with either separator', () =>
    assertProperty(
      500,
      fc.property(pathLike, (name) => {
        expect(parseFileInput({ name: name.replaceAll('/', '\\') })).toEqual(parseFileInput({ name }));
      }),
    ));
});

describe.each([
  ['sha256', 32],
  ['crc32', 4],
])('a %s', (field, length) => {
  const arbitraryBytes = (minLength, maxLength) =>
    fc.uint8Array({ minLength, maxLength }).map((bytes) => Buffer.from(bytes));
  const listEncodings = (bytes: Buffer) => [
    bytes.toString('hex'),
    `${bytes.toString('hex').toUpperCase()}\r\n`,
    bytes.toString('base64'),
    bytes.toString('base64').replaceAll('+', '-').replaceAll('/', '_'),
  ];

  test('is the same in every encoding', () =>
    assertProperty(
      300,
      fc.property(arbitraryBytes(length, length), (bytes) => {
        for (const text of listEncodings(bytes))
          expect(parseFileInput({ [field]: text })?.[field]).toBe(bytes.toString('hex'));
      }),
    ));

  test('is refused, or is of the right length', () =>
    assertProperty(
      500,
      fc.property(
        fc.oneof(
          edgeCaseText.map((text) => [text]),
          arbitraryBytes(length - 3, length + 3).map(listEncodings),
        ),
        (texts) => {
          for (const text of texts)
            expect([undefined, 2 * length]).toContain(parseFileInput({ [field]: text })?.[field].length);
        },
      ),
    ));
});

describe('combineCrc32', () => {
  test('agrees with zlib for any split of the bytes', () =>
    assertProperty(
      300,
      fc.property(fc.array(fc.uint8Array({ maxLength: 3000, size: 'max' }), { maxLength: 4 }), (parts) => {
        const combined = parts.reduce((crc, part) => combineCrc32(crc, crc32(part), part.length), 0);
        expect(combined).toBe(crc32(Buffer.concat(parts)));
      }),
    ));

  test('does not depend on grouping, at lengths past 32 bits', () => {
    const [crc, length] = [fc.nat(2 ** 32 - 1), fc.integer({ min: 1, max: limits.fileBytes })];
    return assertProperty(
      300,
      fc.property(crc, crc, crc, length, length, (a, b, c, bBytes, cBytes) => {
        expect(combineCrc32(combineCrc32(a, b, bBytes), c, cBytes)).toBe(
          combineCrc32(a, combineCrc32(b, c, cBytes), bBytes + cBytes),
        );
      }),
    );
  });
});

test("a part plan covers its file exactly, within S3's limits", () => {
  const nearBoundary = fc.tuple(
    fc.integer({ min: 1, max: 51 }),
    fc.constantFrom(1, 10_000),
    fc.integer({ min: -1, max: 1 }),
  );
  const size = fc.oneof(
    fc.integer({ min: 1, max: limits.fileBytes }),
    nearBoundary.map(([n, parts, offset]) => n * parts * MiB + offset),
  );
  return assertProperty(
    300,
    fc.property(size, (sizeBytes) => {
      const parts = splitIntoParts(sizeBytes, getPartSize(sizeBytes));
      let end = 0;
      const invalidParts = parts.filter((part, index) => {
        const minSizeBytes = index === parts.length - 1 ? 1 : 5 * MiB;
        const isContiguous = part.number === index + 1 && part.start === end;
        end += part.sizeBytes;
        return !isContiguous || part.sizeBytes < minSizeBytes || part.sizeBytes > 5 * GiB;
      });
      expect([invalidParts, end]).toEqual([[], sizeBytes]);
      expect(parts.length).toBeLessThanOrEqual(10_000);
    }),
  );
});

test('settings are either rejected with a list of problems, or resolve to a value that round-trips through JSON', () => {
  const rules = { extensions: ['.STL'], contentTypes: ['model/*'] };
  const valid = resolveSettings({
    kinds: { scan: { price: 3, retentionDays: 1, ...rules, slots: { upper: rules } } },
    replica: { endpoint: 'https://store.example', region: 'auto', bucket: 'copies', forcePathStyle: true },
    jwt: { issuer: 'https://login.example', audience: 'a', jwksUrl: 'http://localhost:1/keys', staffClaim: 'b' },
    corsOrigins: ['https://app.example'],
  });
  return assertProperty(
    2000,
    fc.property(mutation, (settingsMutation) => {
      let settings: object;
      try {
        settings = resolveSettings(JSON.parse(applyMutation(valid, settingsMutation)));
      } catch (error) {
        expect(error).toBeInstanceOf(SettingsError);
        expect(error.problems).not.toEqual([]);
        return;
      }
      expect(JSON.stringify(resolveSettings(JSON.parse(JSON.stringify(settings))))).toBe(JSON.stringify(settings));
      const urls = [settings.jwt?.issuer, settings.jwt?.jwksUrl, settings.replica.endpoint].filter(Boolean);
      expect(urls.filter((url) => !URL.canParse(url))).toEqual([]);
    }),
  );
});
