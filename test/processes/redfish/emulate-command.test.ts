import { expect, onTestFinished, test } from 'vitest';
import { CLI, spawnHost } from '../../support/host/process.js';
import { add, bodyOf } from '../../support/ironic-api/api.js';
import { runImport } from '../../support/ironic-api/import.js';
import { madeUpFiles, serveFiles } from '../../support/provisioning/agent-files.js';
import { useSite } from '../../support/provisioning/site.js';

const site = useSite();

test('its servers are imported, cleaned and deployed, with the agent set for the whole service', async () => {
  const web = await serveFiles(madeUpFiles());
  const lab = spawnHost([CLI, 'bmc', 'emulate', '--port', '0', '--count', '2', '--quirk', 'sessions-only']);
  onTestFinished(async () => {
    web.close();
    await lab.end('SIGTERM');
  });
  await site.service.restart({
    STATEHOUSE_PUBLIC_URL: site.service.url,
    STATEHOUSE_DEPLOY_KERNEL: web.urlOf('kernel'),
    STATEHOUSE_DEPLOY_RAMDISK: web.urlOf('ramdisk'),
    STATEHOUSE_BOOTLOADER: web.urlOf('esp'),
  });
  await lab.ready;
  const csv = lab
    .output()
    .split('\n')
    .filter((line) => /^(name|server-\d),/.test(line));
  expect((await runImport(site.service.url, ['-'], csv.join('\n'))).stdout).toContain('2 created');

  const node = site.node((await site.api.show('nodes/server-2')).uuid);
  await node.take('manage', 'manageable');
  await node.take('provide', 'available');
  bodyOf(await site.api.patch('nodes/server-2', [add('/instance_info', site.image)]));
  await node.take('active', 'active');
  expect(lab.output()).toMatch(
    /server-2: the agent runs erase_devices\n[\s\S]*server-2: the agent runs write_image/,
  );
});
