import type { VNode } from 'preact';
import { toSentenceCase } from './format.ts';

interface Props<Value> {
  label: string;
  options: readonly Value[];
  value?: Value;
  onChange(value: NoInfer<Value>): void;
}

export function Segmented<Value extends string>({ label, options, value, onChange }: Props<Value>): VNode {
  return (
    <fieldset class="segmented" aria-label={label}>
      {options.map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {toSentenceCase(option)}
        </button>
      ))}
    </fieldset>
  );
}
