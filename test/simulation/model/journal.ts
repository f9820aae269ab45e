import { PRIVATE_TEXT } from '../actors/uploads.ts';

/** A segment is never rewritten, so a deletion could not erase what it holds. */
export function* checkSegmentsHoldNoPrivateData({ objectChanges, actorLog }) {
  const notes = new Set(actorLog.exchanges.flatMap(({ args }) => args[1]?.note ?? []));
  const keys = actorLog.exchanges.flatMap(({ route, body }) => (route === 'createKey' && body?.key) || []);
  for (const { key, bytes } of objectChanges) {
    if (!bytes || !key.includes('/segments/')) continue;
    if ([PRIVATE_TEXT, ...notes, ...keys].some((text) => bytes.includes(text))) yield `${key} holds private data`;
  }
}
