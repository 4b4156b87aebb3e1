import type { Files, Services } from '../../../kit/index.js';
import { type IsoFile, layOutIso, sizeOf } from '../iso/iso9660.js';
import type { MediaContents, StoredFile } from './stored-media.js';

/** Each distribution's GRUB looks for its configuration in a folder of its own. */
const GRUB_FOLDERS = [
  '/boot/grub',
  '/boot/grub2',
  ...['BOOT', 'almalinux', 'centos', 'debian', 'fedora', 'redhat', 'rocky', 'ubuntu'].map(
    (name) => `/EFI/${name}`,
  ),
];

/** An ISO that exists only as its pieces, so that any number of them share one ramdisk. */
export class AgentIso {
  readonly size: number;

  private constructor(
    private readonly files: Files,
    private readonly pieces: readonly (Buffer | StoredFile)[],
  ) {
    this.size = pieces.reduce((sum, piece) => sum + sizeOf(piece), 0);
  }

  static async open({ files, secrets }: Services, node: string, media: MediaContents): Promise<AgentIso> {
    const { kernel, ramdisk, bootloader, isolinux_bin, ldlinux_c32 } = media.files;
    const kernelArguments = secrets.open(media.kernelArguments);
    const text = (path: string, content: string): IsoFile => ({ path, content: Buffer.from(content) });
    const contents: (IsoFile<StoredFile> | undefined)[] = [
      ...GRUB_FOLDERS.map((folder) => text(`${folder}/grub.cfg`, grubConfig(kernelArguments))),
      // Debian's and Ubuntu's GRUB find their CD by this file.
      text('/.disk/info', 'Statehouse boot media\n'),
      text('/isolinux/isolinux.cfg', isolinuxConfig(kernelArguments)),
      media.networkData === undefined
        ? undefined
        : text('/openstack/latest/network_data.json', media.networkData),
      isolinux_bin && {
        path: '/isolinux/isolinux.bin',
        content: await readWhole(files, isolinux_bin),
        boots: 'bios',
      },
      ldlinux_c32 && { path: '/isolinux/ldlinux.c32', content: ldlinux_c32 },
      kernel && { path: '/vmlinuz', content: kernel },
      ramdisk && { path: '/initrd', content: ramdisk },
      // Last, since one over 32 MB is taken to reach to the end of the ISO.
      bootloader && { path: '/images/efiboot.img', content: bootloader, boots: 'uefi' },
    ];
    // The agent's image finds `network_data` by these labels, and by the publisher that `ir_pub_id` names.
    const label = media.networkData === undefined ? 'VMEDIA_BOOT_ISO' : 'config-2';
    return new AgentIso(
      files,
      layOutIso({ label, publisher: node, files: contents.filter((file) => file !== undefined) }),
    );
  }

  async *read(offset = 0, length = this.size): AsyncIterable<Uint8Array> {
    let start = 0;
    for (const piece of this.pieces) {
      const from = Math.max(offset - start, 0);
      const to = Math.min(offset + length - start, sizeOf(piece));
      start += sizeOf(piece);
      if (from >= to) continue;
      if (Buffer.isBuffer(piece)) yield piece.subarray(from, to);
      else yield* this.files.read(piece.name, from, to - from);
    }
  }
}

async function readWhole(files: Files, { name, size }: StoredFile): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of files.read(name, 0, size)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** In single quotes, nothing is a command to GRUB. It puts double quotes back round a word that holds a space. */
function grubConfig(kernelArguments: string): string {
  const words = (kernelArguments.match(/(?:[^ "]|"[^"]*")+/g) ?? []).map(
    (word) => `'${word.replaceAll('"', '')}'`,
  );
  return `set timeout=0\nmenuentry agent {\n  linux /vmlinuz ${words.join(' ')}\n  initrd /initrd\n}\n`;
}

function isolinuxConfig(kernelArguments: string): string {
  return `default agent\nlabel agent\n  kernel /vmlinuz\n  append initrd=/initrd ${kernelArguments}\n`;
}
