import type { VNode } from 'preact';
import { limits } from '../../contract/limits.ts';
import { Field, getFormText } from '../ui/field.tsx';

export function NoteField(): VNode {
  return (
    <Field label="Note" hint="Optional. The customer sees it in the ledger.">
      <input name="note" maxLength={limits.textChars} autocomplete="off" />
    </Field>
  );
}

export const readNote = (form: FormData): string | undefined => getFormText(form, 'note') || undefined;
