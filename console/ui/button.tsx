import type { ComponentChildren, VNode } from 'preact';
import { Icon, type IconName } from './icon.tsx';

export interface ButtonProps {
  variant?: 'primary' | 'danger' | 'quiet';
  icon?: IconName;
  /** The accessible name, for a button that shows only an icon or whose text repeats across rows. */
  label?: string;
  type?: 'submit';
  busy?: boolean;
  disabled?: boolean;
  /** Whether each click of a double click counts, as for paging. */
  repeatable?: boolean;
  onClick?: () => void;
  children?: ComponentChildren;
}

/** `busy` does not disable the button, because that would drop keyboard focus. */
export function Button({
  variant,
  icon,
  label,
  type,
  busy,
  disabled,
  repeatable,
  onClick,
  children,
}: ButtonProps): VNode {
  // A fast request ends between the two clicks, so `busy` alone would not absorb the second.
  const handleClick = (event: MouseEvent): void => {
    if (event.detail > 1 && !repeatable) event.preventDefault();
    else onClick?.();
  };
  return (
    <button
      type={type ?? 'button'}
      class={`button ${variant ?? ''}`}
      aria-label={label}
      title={label}
      aria-busy={busy}
      disabled={disabled}
      onClick={handleClick}
    >
      {busy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
