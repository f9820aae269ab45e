import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Icon } from '../ui/icon.tsx';
import { showErrorToast } from '../ui/toasts.tsx';
import { FileButton } from './file-button.tsx';
import { readDroppedFiles, type SelectedFile } from './selected-files.ts';

interface Props {
  title: string;
  hint: string;
  single?: boolean;
  filled?: boolean;
  /** Reduces the height, for a zone above a file list. */
  compact?: boolean;
  onFiles(files: SelectedFile[]): void;
}

export function DropZone({ title, hint, single, filled, compact, onFiles }: Props): VNode {
  const [isDragOver, setIsDragOver] = useState(false);
  const acceptFiles = (files: SelectedFile[]): void =>
    files.length > 0 ? onFiles(files) : showErrorToast(new Error('There were no files in that.'));
  const onDragOver = (event: DragEvent): void => {
    event.preventDefault();
    setIsDragOver(true);
  };
  const onDrop = (event: DragEvent): void => {
    event.preventDefault();
    setIsDragOver(false);
    if (event.dataTransfer) readDroppedFiles(event.dataTransfer).then(acceptFiles, showErrorToast);
  };
  const singleFileLabel = filled ? 'Replace the file' : 'Choose a file';
  return (
    <fieldset
      class={`drop-zone ${compact ? 'compact' : ''}`}
      aria-label={title}
      data-over={isDragOver}
      onDragOver={onDragOver}
      onDragLeave={() => setIsDragOver(false)}
      onDrop={onDrop}
    >
      <span class={`icon-circle ${filled ? 'success' : ''}`}>
        <Icon name={filled ? 'check' : 'upload'} />
      </span>
      <strong>{title}</strong>
      <small>{hint}</small>
      <div class="row">
        <FileButton mode={single ? 'file' : 'files'} onFiles={acceptFiles}>
          {single ? singleFileLabel : 'Choose files'}
        </FileButton>
        {!single && (
          <FileButton mode="folder" onFiles={acceptFiles}>
            Choose a folder
          </FileButton>
        )}
      </div>
    </fieldset>
  );
}
