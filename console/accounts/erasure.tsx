import type { VNode } from 'preact';
import { type Account, hasCode } from '../../client/index.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { formatCredits } from '../ui/format.ts';
import { Notice } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';

export function EraseButton({ account: { id, balance } }: { account: Account }): VNode {
  const { api } = useSession();
  const eraseAccount = async (_form: FormData, idempotencyKey: string): Promise<void> => {
    try {
      await api.eraseAccount(id, { idempotencyKey });
    } catch (error) {
      if (!hasCode(error, 'wrong_state')) throw error;
      throw new Error('This account has a job running, so nothing was erased. Try again once its jobs have ended.');
    }
  };
  return (
    <DialogButton
      title={`Erase ${id}`}
      button={{ children: 'Erase account' }}
      submitLabel="Erase for good"
      danger
      action={eraseAccount}
    >
      <p>
        <strong>Deleted:</strong> every order, with its files and results in both stores; the account's keys and shared
        links; and the ledger's notes, kinds and units.
      </p>
      <p>
        <strong>Kept:</strong> the account id, its balance of {formatCredits(balance)}, and the ledger's amounts, dates
        and order ids.
      </p>
      <p>This cannot be undone.</p>
    </DialogButton>
  );
}

export function ReopenButton({ accountId }: { accountId: string }): VNode {
  const { api } = useSession();
  return (
    <DialogButton
      title="Open account again"
      submitLabel="Open account"
      action={(_form, idempotencyKey) => api.putAccount(accountId, { idempotencyKey })}
    >
      <p>It keeps its balance and can order again. Its old orders, keys and links do not come back.</p>
    </DialogButton>
  );
}

export function ErasureNotice({ account: { erasure, erasedAt } }: { account: Account }): VNode | null {
  switch (erasure) {
    case undefined:
      return null;
    case 'running':
      return (
        <Notice tone="info" action={<span class="spinner" />}>
          This account is being erased. Its keys and links have stopped working. The erasure continues if you leave this
          page.
        </Notice>
      );
    case 'done':
      return (
        <Notice tone="neutral">
          This account was erased on <Time at={erasedAt as string} />. It takes no top-ups, keys or orders until it is
          opened again.
        </Notice>
      );
  }
}
