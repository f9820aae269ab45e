const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** The longest prefix of `text` that has at most `maxBytes` in UTF-8. Lone surrogates are replaced. */
export function keepFirstBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text);
  let end = maxBytes;
  while (isContinuationByte(bytes[end])) end--;
  return bytes.toString('utf8', 0, end);
}

/** As `keepFirstBytes`, for a suffix. */
export function keepLastBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text);
  let start = Math.max(0, bytes.length - maxBytes);
  while (isContinuationByte(bytes[start])) start++;
  return bytes.toString('utf8', start);
}
