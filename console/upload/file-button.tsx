import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { Button, type ButtonProps } from '../ui/button.tsx';
import { readFileList, type SelectedFile } from './selected-files.ts';

interface Props extends ButtonProps {
  mode: 'file' | 'files' | 'folder';
  onFiles(files: SelectedFile[]): void;
}

export function FileButton({ mode, onFiles, ...button }: Props): VNode {
  const input = useRef<HTMLInputElement>(null);
  const onChange = ({ currentTarget: fileInput }: { currentTarget: HTMLInputElement }): void => {
    if (fileInput.files?.length) onFiles(readFileList(fileInput.files));
    // Otherwise selecting the same file again fires no `change` event.
    fileInput.value = '';
  };
  return (
    <>
      <Button {...button} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        multiple={mode === 'files'}
        {...{ webkitdirectory: mode === 'folder' }}
        onChange={onChange}
      />
    </>
  );
}
