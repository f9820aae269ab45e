import type { VNode } from 'preact';
import type { Role } from '../../client/index.ts';
import { AccountPage, BalancePage } from '../accounts/account-page.tsx';
import { AccountsPage } from '../accounts/accounts-page.tsx';
import { KeysPage } from '../accounts/keys-page.tsx';
import { OrderPage } from '../orders/order-page.tsx';
import { OrdersPage } from '../orders/orders-page.tsx';
import { ReplicationPage } from '../replication/replication-page.tsx';
import type { IconName } from '../ui/icon.tsx';
import { NewOrderPage } from '../upload/new-order-page.tsx';
import { DeliveriesPage } from '../webhooks/deliveries-page.tsx';
import { WebhooksPage } from '../webhooks/webhooks-page.tsx';

export interface Section {
  path: string;
  label: string;
  icon: IconName;
  roles: Role[];
  Index(): VNode;
  /** Shown at `#/path/id`. */
  Detail?(props: { id: string }): VNode;
}

/** The default page is the first section that the caller's role allows. */
export const sections: Section[] = [
  { path: 'new', label: 'New order', icon: 'upload', roles: ['admin', 'account'], Index: NewOrderPage },
  {
    path: 'orders',
    label: 'Orders',
    icon: 'orders',
    roles: ['admin', 'account', 'worker'],
    Index: OrdersPage,
    Detail: OrderPage,
  },
  { path: 'balance', label: 'Balance', icon: 'wallet', roles: ['account'], Index: BalancePage },
  { path: 'replication', label: 'Replication', icon: 'pulse', roles: ['admin'], Index: ReplicationPage },
  { path: 'accounts', label: 'Accounts', icon: 'people', roles: ['admin'], Index: AccountsPage, Detail: AccountPage },
  { path: 'keys', label: 'Keys', icon: 'key', roles: ['admin'], Index: KeysPage },
  { path: 'webhooks', label: 'Webhooks', icon: 'bolt', roles: ['admin'], Index: WebhooksPage, Detail: DeliveriesPage },
];
