import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Icon } from './icon.tsx';

interface SectionProps {
  title: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

interface PageProps extends SectionProps {
  badge?: ComponentChildren;
  description?: ComponentChildren;
  back?: { href: string; label: string };
}

/** Moves focus to the heading on mount, as a full page load would reset it. */
export function Page({ title, badge, description, back, actions, children }: PageProps): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Tollgate`;
    heading.current?.focus({ preventScroll: true });
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          {back && (
            <a class="back" href={back.href}>
              <Icon name="back" />
              {back.label}
            </a>
          )}
          <div class="row">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {badge}
          </div>
          {description && <p class="muted">{description}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </>
  );
}

/** `flush` removes the body's padding, as for a table. */
export function Card({ title, actions, flush, children }: SectionProps & { flush?: boolean }): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {actions && <div class="row">{actions}</div>}
      </header>
      <div class={flush ? 'flush' : 'padded stack'}>{children}</div>
    </section>
  );
}

export function Stat({
  label,
  note,
  children,
}: {
  label: string;
  note?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="card stat">
      <span class="muted">{label}</span>
      <strong>{children}</strong>
      <small>{note}</small>
    </div>
  );
}

/** Omits entries whose value is falsy. */
export function DescriptionList({ entries }: { entries: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(entries).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Json({ value }: { value: unknown }): VNode {
  return <pre>{JSON.stringify(value, null, 2)}</pre>;
}
