import type { ComponentChildren, VNode } from 'preact';
import { refreshData } from '../state/refresh.ts';
import type { LoadState } from '../state/use-load.ts';
import type { Tone } from './badge.tsx';
import { Button } from './button.tsx';
import { formatError } from './error-messages.ts';
import { Icon, type IconName } from './icon.tsx';

const noticeIcons: Record<Tone, IconName> = {
  neutral: 'info',
  info: 'info',
  success: 'done',
  warning: 'alert',
  danger: 'alert',
};

export function Notice({
  tone,
  action,
  children,
}: {
  tone: Tone;
  action?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'danger' ? 'alert' : undefined}>
      <Icon name={noticeIcons[tone]} />
      <div>{children}</div>
      {action}
    </div>
  );
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <span class="icon-circle">
        <Icon name={icon} />
      </span>
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

function Loading(): VNode {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

/** Renders the loading, error and data states of a `useLoad` result. */
export function Async<Data>({
  loaded: { data, error },
  children,
}: {
  loaded: LoadState<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  return (
    <>
      {error && (
        <Notice tone="danger" action={<Button onClick={refreshData}>Try again</Button>}>
          {formatError(error)}
        </Notice>
      )}
      {data ? children(data) : !error && <Loading />}
    </>
  );
}
