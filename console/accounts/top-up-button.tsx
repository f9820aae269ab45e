import type { VNode } from 'preact';
import { limits } from '../../contract/limits.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, getFormText } from '../ui/field.tsx';
import { formatCredits } from '../ui/format.ts';
import { showToast } from '../ui/toasts.tsx';
import { NoteField, readNote } from './note-field.tsx';

export function TopUpButton({ accountId, variant }: { accountId: string; variant?: 'primary' }): VNode {
  const { api } = useSession();
  const addCredits = async (form: FormData, idempotencyKey: string): Promise<void> => {
    const localExpiry = getFormText(form, 'expiresAt');
    const expiresAt = localExpiry ? new Date(localExpiry).toISOString() : undefined;
    const entry = { amount: Number(form.get('amount')), note: readNote(form), expiresAt };
    const { balance } = await api.addCredits(accountId, { ...entry, idempotencyKey });
    showToast(`${accountId} now has ${formatCredits(balance)}.`);
  };
  return (
    <DialogButton
      title={`Top up ${accountId}`}
      button={{ variant, icon: 'plus', children: 'Top up' }}
      submitLabel="Add credits"
      action={addCredits}
    >
      <Field label="Credits" hint="A negative amount takes credits away.">
        <input name="amount" type="number" required min={-limits.amount} max={limits.amount} />
      </Field>
      <Field label="Expires" hint="Optional, in your time zone. What is unspent at that time is taken away.">
        <input name="expiresAt" type="datetime-local" max="9999-12-30T00:00" />
      </Field>
      <NoteField />
    </DialogButton>
  );
}
