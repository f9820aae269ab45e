import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { streamStatementCsv } from '../../client/statement.ts';
import { ledgerEntryTypes } from '../../contract/types/credits.ts';

const HEADER = 'sequence,createdAt,type,amount,balanceAfter,reason,orderId,kind,units,expiresAt,id,note';
const grant = {
  id: 'a',
  sequence: 1,
  type: 'grant',
  amount: 5,
  balanceAfter: 5,
  createdAt: '2027-01-01T00:00:00.000Z',
};

const renderCsv = async (entries) => (await Array.fromAsync(streamStatementCsv(ReadableStream.from(entries)))).join('');

/** A strict RFC 4180 parser. A quoted field is a string, and an unquoted one must be empty or an integer. */
function parseCsv(csv: string) {
  const prefix = `\uFEFF${HEADER}\r\n`;
  expect(csv.slice(0, prefix.length)).toBe(prefix);
  const fieldPattern = /(?:"((?:[^"]|"")*)"|(-?\d+)?)(,|\r\n)/y;
  const records = [];
  fieldPattern.lastIndex = prefix.length;
  while (fieldPattern.lastIndex < csv.length) {
    const fields = HEADER.split(',').map((column) => {
      const [, text, digits, separator] = fieldPattern.exec(csv);
      expect(separator).toBe(column === 'note' ? '\r\n' : ',');
      return [column, digits ? Number(digits) : text?.replaceAll('""', '"')];
    });
    records.push(Object.fromEntries(fields));
  }
  return records;
}

test('every statement parses back to its entries, and no note is a formula', async () => {
  const specialCharacter = fc.constantFrom(...'=+-@"\',; \t\r\n\u00a0');
  const note = fc.string({ unit: fc.oneof(specialCharacter, fc.string({ unit: 'grapheme', maxLength: 1 })) });
  const entry = fc.record({
    id: fc.stringMatching(/^[a-z]\w*$/),
    sequence: fc.nat(),
    createdAt: fc.constant(grant.createdAt),
    type: fc.constantFrom(...ledgerEntryTypes),
    amount: fc.integer({ min: -1e12, max: 1e12 }),
    balanceAfter: fc.nat(1e12),
    units: fc.option(fc.nat(), { nil: undefined }),
    note: fc.option(note, { nil: undefined }),
  });
  const property = fc.asyncProperty(fc.array(entry), async (entries) => {
    const records = parseCsv(await renderCsv(entries));
    expect(records).toEqual(
      entries.map((expected) => ({
        ...expected,
        note: expected.note && expect.toBeOneOf([expected.note, `'${expected.note}`]),
      })),
    );
    for (const record of records) expect(record.note ?? '').not.toMatch(/^[\t\r]|^\s*[=+\-@]/);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each(['=SUM(A1)', '+1', '-2', '@x', '\tx', '\rx', '  =1', '\n=1', '＝1'])(
  '%j gets an apostrophe',
  async (text) => {
    const [record] = parseCsv(await renderCsv([{ ...grant, amount: -2, note: text, kind: text }]));
    expect(record).toMatchObject({ amount: -2, note: `'${text}`, kind: `'${text}` });
  },
);

test.each(['상악, "a=b"', 'a;=1', ' a\r\n=1'])('%j is unchanged', async (note) => {
  expect(parseCsv(await renderCsv([{ ...grant, note }]))).toEqual([{ ...grant, note }]);
});

test('an entry is read only when its record is requested', async () => {
  let readCount = 0;
  async function* generateEntries() {
    while (readCount++ < 100) yield grant;
  }
  await streamStatementCsv(generateEntries()).next();
  expect(readCount).toBe(1);
});
