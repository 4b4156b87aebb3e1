#!/usr/bin/env bash
# Builds the guest's kernel, initramfs, EFI system partition and disk image from Debian's packages, in the given folder.
set -euo pipefail
guest=$(cd "$(dirname "$0")/guest" && pwd)
mkdir -p "$1"
cd "$1"

if [ ! -d package ]; then
  apt-get download -qq "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')" 2>/dev/null
  dpkg-deb -x linux-image-*.deb unpacked
  mv unpacked package
fi
cp package/boot/vmlinuz-* kernel

rm -rf root esp disk
mkdir -p root/{bin,dev,proc,sys,modules,www/cgi-bin}
cp /bin/busybox root/bin/
install "$guest/init" root/
# The web server runs this for any path that ends in a slash.
install "$guest/agent" root/www/cgi-bin/index.cgi
modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk failover net_failover virtio_net)
for module in "${modules[@]}"; do find package -name "$module.ko" -exec cp {} root/modules/ \;; done
echo "${modules[@]}" >root/modules/order
(cd root && find . | cpio --quiet -o -H newc) >ramdisk

# As docs/boot-media.md makes it.
with_grub() {
  mkfs.vfat -C "$1" "$2" >/dev/null
  mmd -i "$1" ::EFI ::EFI/BOOT
  mcopy -i "$1" /usr/lib/grub/x86_64-efi-signed/gcdx64.efi.signed ::EFI/BOOT/BOOTX64.EFI
}
with_grub esp 8192

with_grub disk 24576
mmd -i disk ::boot ::boot/grub ::.disk
mcopy -i disk kernel ramdisk ::
arguments='console=ttyS0 quiet role=installed'
echo | mcopy -i disk - ::.disk/info
printf 'linux /kernel %s\ninitrd /ramdisk\nboot\n' "$arguments" | mcopy -i disk - ::boot/grub/grub.cfg
printf 'default system\nlabel system\nkernel /kernel\nappend initrd=ramdisk %s\n' "$arguments" | mcopy -i disk - ::syslinux.cfg
syslinux --install disk
