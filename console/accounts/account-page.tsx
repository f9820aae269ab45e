import type { VNode } from 'preact';
import { formatBytes, formatCount, formatNumber } from '../../client/format.ts';
import type { Account, ExpiringCredit } from '../../client/index.ts';
import { OrderTable } from '../orders/order-table.tsx';
import { buildRouteHref } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { formatCredits } from '../ui/format.ts';
import { Card, Page, Stat } from '../ui/layout.tsx';
import { Async, Notice } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { EraseButton, ErasureNotice, ReopenButton } from './erasure.tsx';
import { NewKeyButton } from './keys-page.tsx';
import { Ledger } from './ledger.tsx';
import { TopUpButton } from './top-up-button.tsx';
import { useAccount } from './use-account.ts';

const expiryColumns: Column<ExpiringCredit>[] = [
  { title: 'Expires', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
  { title: 'Credits', class: 'number', cell: ({ amount }) => formatNumber(amount) },
];

function AccountStatement({ account }: { account: Account }): VNode {
  return (
    <>
      <div class="tiles">
        <Stat label="Balance" note={account.privileged ? 'This account is not charged' : 'The sum of the ledger'}>
          {formatCredits(account.balance)}
        </Stat>
        <Stat label="Waiting orders" note={`${formatBytes(account.openBytes)} not yet confirmed`}>
          {formatNumber(account.openOrders)}
        </Stat>
      </div>
      {account.expiringCredits.length > 0 && (
        <Card title="Credit that expires" actions={<small>What expires soonest is spent first</small>} flush>
          <Table columns={expiryColumns} rows={account.expiringCredits} getKey={({ expiresAt }) => expiresAt} />
        </Card>
      )}
      <Ledger account={account} />
    </>
  );
}

function AccountActions({ account }: { account: Account }): VNode | null {
  const { api } = useSession();
  const { id, privileged, erasure } = account;
  if (erasure) return erasure === 'done' ? <ReopenButton accountId={id} /> : null;
  const title = privileged ? 'Resume charging' : 'Stop charging';
  return (
    <>
      <EraseButton account={account} />
      {/* `key` closes an open dialog when `privileged` changes, which would otherwise submit the opposite change. */}
      <DialogButton
        key={title}
        title={title}
        submitLabel={title}
        action={(_form, idempotencyKey) => api.putAccount(id, { privileged: !privileged, idempotencyKey })}
      >
        <p>Orders that this account confirms from now on will be {privileged ? 'paid from its balance' : 'free'}.</p>
        {!privileged && account.openOrders > 0 && (
          <Notice tone="warning">
            This includes its {formatCount(account.openOrders, 'waiting order')}. Those that confirm by themselves and
            only lack credit start now, for free.
          </Notice>
        )}
      </DialogButton>
      <NewKeyButton accountId={id} />
      <TopUpButton accountId={id} variant="primary" />
    </>
  );
}

export function AccountPage({ id }: { id: string }): VNode {
  const loaded = useAccount(id);
  return (
    <Page
      title={id}
      back={{ href: buildRouteHref('accounts'), label: 'Accounts' }}
      actions={loaded.data && <AccountActions account={loaded.data} />}
    >
      <div role="status" class="live">
        {loaded.data && <ErasureNotice account={loaded.data} />}
      </div>
      <Async loaded={loaded}>{(account) => <AccountStatement account={account} />}</Async>
      {loaded.data && (
        <Card title="Orders" flush>
          <OrderTable filter={{ accountId: id }} pageParameter="orderPage" />
        </Card>
      )}
    </Page>
  );
}

export function BalancePage(): VNode {
  const loaded = useAccount(useSession().caller.accountId as string);
  return (
    <Page title="Balance" description="An order is charged once, when you confirm it.">
      <Async loaded={loaded}>{(account) => <AccountStatement account={account} />}</Async>
    </Page>
  );
}
