import type { VNode } from 'preact';

const currentYearFormat = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
  second: '2-digit',
});
const otherYearFormat = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function Time({ at }: { at: string }): VNode {
  const date = new Date(at);
  const format = date.getFullYear() === new Date().getFullYear() ? currentYearFormat : otherYearFormat;
  return (
    <time dateTime={at} title={at}>
      {format.format(date)}
    </time>
  );
}
