import type { VNode } from 'preact';
import { formatNumber } from '../../client/format.ts';
import { type Account, hasCode } from '../../client/index.ts';
import { AccountLink } from '../orders/links.tsx';
import { navigateTo, routeParameters, setRouteParameters } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { ApiTable } from '../ui/api-table.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, getFormText } from '../ui/field.tsx';
import { Page } from '../ui/layout.tsx';
import { SearchBox } from '../ui/search-box.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { TopUpButton } from './top-up-button.tsx';

const columns: Column<Account>[] = [
  {
    title: 'Account',
    class: 'main',
    cell: ({ id, privileged, erasure }) => (
      <>
        <AccountLink id={id} /> {privileged && <span class="tag">not charged</span>}
        {erasure && <span class="tag">{erasure === 'done' ? 'erased' : 'being erased'}</span>}
      </>
    ),
  },
  { title: 'Balance', class: 'number', cell: ({ balance }) => formatNumber(balance) },
  { title: 'Waiting orders', class: 'number secondary', cell: ({ openOrders }) => formatNumber(openOrders) },
  { title: 'Opened', class: 'number secondary', cell: ({ createdAt }) => <Time at={createdAt} /> },
  { title: 'Actions', class: 'actions', cell: ({ id, erasure }) => !erasure && <TopUpButton accountId={id} /> },
];

export function AccountsPage(): VNode {
  const { api } = useSession();
  const { search = '' } = useStore(routeParameters);
  const createAccount = async (form: FormData, idempotencyKey: string): Promise<void> => {
    const id = getFormText(form, 'id');
    // `putAccount` succeeds for an existing account too, and would reopen an erased one.
    const existingAccount = await api.getAccount(id).catch((error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error;
    });
    if (existingAccount) throw new Error(`The account ${id} exists already. Open it from the list, or use another id.`);
    navigateTo('accounts', (await api.putAccount(id, { idempotencyKey })).id);
  };
  const newAccountButton = (
    <DialogButton
      title="New account"
      button={{ variant: 'primary', icon: 'plus' }}
      submitLabel="Open account"
      action={createAccount}
    >
      <Field label="Account id" hint="Your own id for this customer, such as a user id or an e-mail address.">
        <input name="id" required autocomplete="off" spellcheck={false} />
      </Field>
    </DialogButton>
  );
  return (
    <Page title="Accounts" description="An account holds credits and owns orders." actions={newAccountButton}>
      <div class="card flush">
        <div class="table-filter">
          <SearchBox
            label="Find an account"
            placeholder="The start of its id"
            value={search}
            onSearch={(search) => setRouteParameters({ search })}
          />
        </div>
        <ApiTable
          key={search}
          fetchPage={(query) => api.listAccounts({ idPrefix: search || undefined, ...query })}
          columns={columns}
          getKey={getId}
          pollMs={search ? false : undefined}
          empty={
            search ? (
              <Empty icon="people" title="No account id starts with that">
                Upper and lower case differ.
              </Empty>
            ) : (
              <Empty icon="people" title="No accounts yet">
                Open one, top it up and give it a key.
              </Empty>
            )
          }
        />
      </div>
    </Page>
  );
}
