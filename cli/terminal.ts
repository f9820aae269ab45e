/** Control characters, line separators and bidirectional overrides. */
const UNSAFE_CHARACTERS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Makes untrusted text safe to print on one terminal line. */
export function escapeControlCharacters(text: string): string {
  return text.replace(UNSAFE_CHARACTERS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Writes a line of the command's result to stdout. */
export function printLine(line: string): void {
  process.stdout.write(`${escapeControlCharacters(line)}\n`);
}

/** The `\uXXXX` escapes are valid JSON, so the output parses to the same value. */
export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2).split('\n').map(escapeControlCharacters).join('\n')}\n`);
}

/** Writes a progress, warning or error line to stderr. */
export function printDiagnostic(line: string): void {
  process.stderr.write(`${escapeControlCharacters(line)}\n`);
}
