import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import { Field } from '../ui/field.tsx';

interface Props {
  label: string;
  /** There may be too many accounts for a select element, so any id can be typed. */
  suggestions: string[];
  defaultValue: string;
  onChange(accountId: string): void;
}

export function AccountInput({ label, suggestions, defaultValue, onChange }: Props): VNode {
  const listId = useId();
  return (
    <Field label={label}>
      <input
        list={listId}
        defaultValue={defaultValue}
        autocomplete="off"
        spellcheck={false}
        onChange={(event) => onChange(event.currentTarget.value.trim())}
      />
      <datalist id={listId}>
        {suggestions.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
    </Field>
  );
}
