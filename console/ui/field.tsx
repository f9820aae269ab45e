import type { ComponentChildren, VNode } from 'preact';

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Checkbox({
  name,
  value,
  checked,
  children,
}: {
  name: string;
  value?: string;
  checked?: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <label class="checkbox">
      <input type="checkbox" name={name} value={value ?? 'on'} defaultChecked={checked} />
      {children}
    </label>
  );
}

export const getFormText = (form: FormData, name: string): string => String(form.get(name) ?? '').trim();
