import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Button } from './button.tsx';
import { Field } from './field.tsx';

interface Props {
  label: string;
  placeholder: string;
  /** The current search. */
  value: string;
  onSearch(text: string): void;
}

/** Searches on submit, and ends the search when it is emptied. */
export function SearchBox({ label, placeholder, value, onSearch }: Props): VNode {
  const [text, setText] = useState(value);
  useLayoutEffect(() => setText(value), [value]);
  const changeText = (nextText: string): void => {
    setText(nextText);
    if (value && !nextText) onSearch('');
  };
  const submitSearch = (event: Event): void => {
    event.preventDefault();
    onSearch(text.trim());
  };
  return (
    <form class="search-box" onSubmit={submitSearch}>
      <Field label={label}>
        <input
          type="search"
          value={text}
          placeholder={placeholder}
          autocomplete="off"
          spellcheck={false}
          onInput={(event) => changeText(event.currentTarget.value)}
        />
      </Field>
      <Button type="submit">Search</Button>
    </form>
  );
}
