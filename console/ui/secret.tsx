import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from './button.tsx';
import { Notice } from './states.tsx';

/** A copyable secret that cannot be retrieved later. */
export function Secret({
  label,
  value,
  children,
}: {
  label: string;
  value: string;
  children?: ComponentChildren;
}): VNode {
  const [copied, setCopied] = useState(false);
  const copyValue = (): unknown => navigator.clipboard.writeText(value).then(() => setCopied(true));
  return (
    <>
      {children && <p>{children}</p>}
      <div class="secret">
        <input readOnly aria-label={label} value={value} onFocus={(event) => event.currentTarget.select()} />
        <Button icon={copied ? 'check' : 'copy'} onClick={copyValue}>
          {copied ? 'Copied' : 'Copy'}
        </Button>
      </div>
      <Notice tone="warning">Copy it now. It will not be shown again.</Notice>
    </>
  );
}
