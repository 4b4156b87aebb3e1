import { expect, test } from 'vitest';
import { readAgentSettings } from '../../../src/products/ironic/boot/settings.js';

const ISO = 'https://images.example/agent.iso';

test.each([
  [{ STATEHOUSE_DEPLOY_KERNEL: ISO }, /Set both STATEHOUSE_DEPLOY_KERNEL and STATEHOUSE_DEPLOY_RAMDISK/],
  [{ STATEHOUSE_DEPLOY_KERNEL: ISO, STATEHOUSE_DEPLOY_RAMDISK: ISO, STATEHOUSE_DEPLOY_ISO: ISO }, /not both/],
  [
    { STATEHOUSE_DEPLOY_ISO: ISO, STATEHOUSE_KERNEL_APPEND_PARAMS: 'quiet' },
    /cannot be added to the prebuilt/,
  ],
  [{ STATEHOUSE_BOOTLOADER: '/srv/esp.img' }, /STATEHOUSE_BOOTLOADER.*must be an http\(s\) URL/],
  [{ STATEHOUSE_KERNEL_APPEND_PARAMS: 'a="b' }, /not closed/],
  [{ STATEHOUSE_KERNEL_APPEND_PARAMS: "a'; halt; '" }, /no single quote/],
  [{ STATEHOUSE_KERNEL_APPEND_PARAMS: 'ipa-api-url=http://old' }, /which the service sets/],
  [{ STATEHOUSE_PUBLIC_URL: "http://a/b'c" }, /unusual characters/],
  [{ STATEHOUSE_PROVISIONING_NETWORKS: '10.0.0.0/33' }, /must be a network/],
  [{ STATEHOUSE_CLEAN_STEP_PRIORITIES: 'erase_devices' }, /must list steps and priorities/],
  [
    { STATEHOUSE_AGENT_ERASE_DEVICES_ITERATIONS: '0', STATEHOUSE_AGENT_ERASE_DEVICES_ZEROIZE: 'no' },
    /write nothing/,
  ],
])('%j is refused', (env, error) => expect(() => readAgentSettings(env)).toThrow(error));

test("kernel arguments stay on one line, and Azure's own name is the default address", () => {
  const env = { STATEHOUSE_KERNEL_APPEND_PARAMS: 'quiet\r\n\tnofb', WEBSITE_HOSTNAME: 'app.example' };
  expect(readAgentSettings(env)).toMatchObject({
    boot: { kernel_append_params: 'quiet nofb' },
    publicUrl: 'https://app.example',
  });
});
