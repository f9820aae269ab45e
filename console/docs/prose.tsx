import type { VNode } from 'preact';

/** The document's descriptions use no Markdown but code spans. */
export function Prose({ text }: { text: string }): VNode {
  return <>{text.split('`').map((part, index) => (index % 2 === 1 ? <code key={part}>{part}</code> : part))}</>;
}
