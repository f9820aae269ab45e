import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Key, KeyRole } from '../../client/index.ts';
import { limits } from '../../contract/limits.ts';
import { AccountLink } from '../orders/links.tsx';
import { useSession } from '../session/session.ts';
import { signOut } from '../session/sign-out.ts';
import { useLoad } from '../state/use-load.ts';
import { ApiTable } from '../ui/api-table.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, getFormText } from '../ui/field.tsx';
import { toSentenceCase } from '../ui/format.ts';
import { Page } from '../ui/layout.tsx';
import { Secret } from '../ui/secret.tsx';
import { Empty, Notice } from '../ui/states.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';

const roleDescriptions: Record<KeyRole, string> = {
  account: "Uploads, confirms and reads one account's orders.",
  worker: 'Reads every order, and completes or fails jobs.',
  admin: 'Can do everything, including make more keys.',
};

function KeyFields({ accountId }: { accountId?: string }): VNode {
  const [role, setRole] = useState<KeyRole>('account');
  return (
    <>
      <Field label="Role" hint={roleDescriptions[role]}>
        <select name="role" value={role} onChange={(event) => setRole(event.currentTarget.value as KeyRole)}>
          {Object.keys(roleDescriptions).map((option) => (
            <option key={option} value={option}>
              {toSentenceCase(option)}
            </option>
          ))}
        </select>
      </Field>
      {role === 'account' && (
        <Field label="Account id">
          <input name="accountId" required defaultValue={accountId} autocomplete="off" spellcheck={false} />
        </Field>
      )}
      <Field label="Label" hint="Optional. Says where the key is used.">
        <input name="label" autocomplete="off" />
      </Field>
    </>
  );
}

export function NewKeyButton({ accountId, variant }: { accountId?: string; variant?: 'primary' }): VNode {
  const { api } = useSession();
  const createKey = (form: FormData, idempotencyKey: string): Promise<{ key: string }> =>
    api.createKey({
      role: getFormText(form, 'role') as KeyRole,
      accountId: getFormText(form, 'accountId') || undefined,
      label: getFormText(form, 'label') || undefined,
      idempotencyKey,
    });
  return (
    <DialogButton
      title="New key"
      button={{ variant, icon: 'key' }}
      submitLabel="Create key"
      action={createKey}
      renderResult={({ key }) => <Secret label="Key" value={key} />}
    >
      <KeyFields accountId={accountId} />
    </DialogButton>
  );
}

/** The caller is an admin, so only the caller's own key can be the last admin key. */
function OwnKeyNotice(): VNode {
  const { api, caller } = useSession();
  const { data: isLastAdminKey } = useLoad(async (options) => {
    for await (const { id, role } of api.paginate('listKeys', { limit: limits.pageItems, ...options })) {
      if (role === 'admin' && id !== caller.keyId) return false;
    }
    return true;
  }, []);
  return (
    <Notice tone="warning">
      You are signed in with this key, and will be signed out.
      {isLastAdminKey && (
        <strong>
          {' '}
          It is the last admin key: create another first, or only a key from the deployment can manage Tollgate.
        </strong>
      )}
    </Notice>
  );
}

function RevokeButton({ id }: { id: string }): VNode {
  const { api, caller } = useSession();
  const revokeKey = async (_form: FormData, idempotencyKey: string): Promise<void> => {
    await api.revokeKey(id, { idempotencyKey });
    // The API caches credentials, so it would accept this one for a few more seconds.
    if (id === caller.keyId) signOut({ signOutReason: 'You have revoked the key that you were signed in with.' });
  };
  return (
    <DialogButton
      title="Revoke key"
      button={{ children: 'Revoke' }}
      submitLabel="Revoke for good"
      danger
      action={revokeKey}
    >
      <p>
        Whatever uses <span class="id">{id}</span> will be refused within seconds. This cannot be undone.
      </p>
      {id === caller.keyId && <OwnKeyNotice />}
    </DialogButton>
  );
}

const columns: Column<Key>[] = [
  {
    title: 'Key',
    class: 'main',
    cell: ({ id, label }) => (
      <>
        <bdi>{label}</bdi>
        <small class="id">{id}</small>
      </>
    ),
  },
  { title: 'Role', cell: ({ role }) => toSentenceCase(role) },
  { title: 'Account', class: 'secondary wrap', cell: ({ accountId }) => accountId && <AccountLink id={accountId} /> },
  { title: 'Created', class: 'number secondary', cell: ({ createdAt }) => <Time at={createdAt} /> },
  { title: 'Actions', class: 'actions', cell: ({ id }) => <RevokeButton id={id} /> },
];

export function KeysPage(): VNode {
  const { api } = useSession();
  return (
    <Page
      title="Keys"
      description="A key is shown once, when it is made. Only its hash is kept."
      actions={<NewKeyButton variant="primary" />}
    >
      <div class="card flush">
        <ApiTable
          fetchPage={api.listKeys}
          columns={columns}
          getKey={getId}
          empty={<Empty icon="key" title="No keys" />}
        />
      </div>
    </Page>
  );
}
