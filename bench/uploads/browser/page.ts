import AwsS3 from '@uppy/aws-s3';
import Uppy from '@uppy/core';
import { Tollgate } from '../../../client/index.ts';

export interface Api {
  url: string;
  key: string;
}

const getSelectedFiles = (): File[] => [...(document.querySelector('input')?.files ?? [])];

const uploaders = {
  async tollgate(api: Api): Promise<void> {
    await new Tollgate(api).submit({ files: getSelectedFiles() });
  },

  async uppy(): Promise<void> {
    const uppy = new Uppy().use(AwsS3, {
      signRequest: async (request) => (await fetch('/sign', { method: 'POST', body: JSON.stringify(request) })).json(),
    });
    uppy.addFiles(getSelectedFiles().map((data) => ({ name: data.name, type: data.type, data })));
    const [failed] = (await uppy.upload())?.failed ?? [];
    if (failed) throw new Error(`Uppy failed: ${failed.error}`);
  },
};

export type Uploaders = typeof uploaders;

Object.assign(globalThis, { uploaders });
