#!/usr/bin/env bash
# Boots the service's media in QEMU, under software emulation. Everything comes from Debian 12. Run it as root.
set -euo pipefail
packages=(
  busybox-static cpio dosfstools grub-efi-amd64-signed isolinux mtools ovmf qemu-block-extra qemu-system-x86
  syslinux syslinux-common xorriso
)
# The guest's kernel is downloaded, so the lists have to be current even if nothing is missing.
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null

npm run build
npx vitest run --project qemu
