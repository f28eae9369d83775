import { beforeScanning } from '../../threads/budget.js';

export interface Decoded {
  /** Without a BOM. */
  text: string;
  /** Gives back the file's own bytes for everything that was not edited. */
  encode(text: string): Buffer;
}

interface Encoding {
  bom: Buffer;
  read(bytes: Buffer): string;
  write(text: string): Buffer;
}

const simple = (name: BufferEncoding, ...bom: number[]): Encoding => ({
  bom: Buffer.from(bom),
  read: (bytes) => bytes.toString(name),
  write: (text) => Buffer.from(text, name),
});

const UNICODE: Encoding[] = [
  simple('utf8', 0xef, 0xbb, 0xbf),
  simple('utf16le', 0xff, 0xfe),
  {
    bom: Buffer.from([0xfe, 0xff]),
    read: (bytes) => (bytes.length % 2 ? '' : Buffer.from(bytes).swap16().toString('utf16le')),
    write: (text) => Buffer.from(text, 'utf16le').swap16(),
  },
  simple('utf8'),
];

export function decode(bytes: Buffer): Decoded {
  beforeScanning(bytes.length);
  const fits = ({ bom, read, write }: Encoding): boolean => {
    const body = bytes.subarray(bom.length);
    return bytes.subarray(0, bom.length).equals(bom) && write(read(body)).equals(body);
  };
  // Latin-1 maps every byte to itself, so a file in any other encoding survives too.
  const { bom, read, write } = UNICODE.find(fits) ?? simple('latin1');
  const text = read(bytes.subarray(bom.length));
  const onlyCarriageReturns = text.includes('\r') && !text.includes('\n');
  return {
    text: onlyCarriageReturns ? text.replaceAll('\r', '\n') : text,
    encode: (edited) => Buffer.concat([bom, write(onlyCarriageReturns ? edited.replaceAll('\n', '\r') : edited)]),
  };
}
