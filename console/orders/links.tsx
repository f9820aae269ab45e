import type { VNode } from 'preact';
import { buildRouteHref } from '../session/router.ts';
import { abbreviateId } from '../ui/format.ts';

export function OrderLink({ id }: { id: string }): VNode {
  return (
    <a class="id" href={buildRouteHref('orders', id)} title={id}>
      {abbreviateId(id)}
    </a>
  );
}

export function AccountLink({ id }: { id: string }): VNode {
  return <a href={buildRouteHref('accounts', id)}>{id}</a>;
}
