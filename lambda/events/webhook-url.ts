import { isIP } from 'node:net';
import type { Settings } from '../../contract/settings.ts';
import { createInvalidError } from '../lib/errors.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|internal)$/;

/**
 * Prevents SSRF by requiring HTTPS to a public host name. Neither the function's runtime nor a private host can present
 * a certificate for such a name, whatever it resolves to.
 */
export function validateWebhookUrl(settings: Settings, text: string): string {
  if (!URL.canParse(text)) throw createInvalidError('url', 'must be an absolute URL');
  const { protocol, hostname, username, password, href } = new URL(text);
  if (username || password) throw createInvalidError('url', 'must not contain a user name or password');
  if (settings.allowLoopbackWebhooks && LOOPBACK.test(hostname) && /^https?:$/.test(protocol)) return href;
  if (protocol !== 'https:') throw createInvalidError('url', 'must use https');
  if (isIP(hostname) || PRIVATE_NAME.test(hostname.replace(/\.$/, '')))
    throw createInvalidError('url', 'must name a public host, not an address');
  return href;
}
