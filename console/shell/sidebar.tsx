import type { VNode } from 'preact';
import { buildRouteHref } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { SignOutButton } from '../session/sign-out-button.tsx';
import { Brand } from '../ui/brand.tsx';
import { Icon } from '../ui/icon.tsx';
import type { Section } from './pages.tsx';

export function Sidebar({ sections, current }: { sections: Section[]; current?: Section }): VNode {
  const { role, accountId } = useSession().caller;
  return (
    <header class="sidebar">
      <Brand />
      <nav aria-label="Main">
        {sections.map(({ path, label, icon }) => (
          <a key={path} href={buildRouteHref(path)} aria-current={path === current?.path ? 'page' : undefined}>
            <Icon name={icon} />
            {label}
          </a>
        ))}
        <a class="aside" href="docs" target="_blank" rel="noopener">
          <Icon name="book" />
          API reference
        </a>
      </nav>
      <div class="current-user">
        <span>
          <small>Signed in as</small>
          <strong>{accountId ?? (role === 'admin' ? 'Operator' : 'Worker')}</strong>
        </span>
        <SignOutButton label="Sign out" remainingCredentials={{}} />
      </div>
    </header>
  );
}
