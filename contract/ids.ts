import { limits } from './limits.ts';

export const ACCOUNT_ID_CHARS: string = `[ -~]{1,${limits.accountIdChars}}`;

/** What OpenID Connect allows in a subject. A URL cannot carry `.` or `..` as a path segment. */
export const ACCOUNT_ID: RegExp = new RegExp(`^(?!\\.+$| |.* $)${ACCOUNT_ID_CHARS}$`);
export const ACCOUNT_ID_RULE: string = `must be 1 to ${limits.accountIdChars} printable ASCII characters, not only dots, with no space at either end`;
