import { expect, test } from 'vitest';
import { bodyOf } from '../../support/ironic-api/api.js';
import { gate } from '../../support/provisioning/site.js';
import { allFree } from '../../support/provisioning/slots.js';
import { onVirtualSite } from '../virtual-site.js';

test(
  'time in the queue counts against no timeout, and a queued node says so',
  onVirtualSite({ STATEHOUSE_MAX_CONCURRENT_DEPLOYS: '1' }, async (site) => {
    const ahead = await site.server();
    const installing = gate();
    ahead.installsItself(installing.pass);
    await Promise.all([ahead.verb('active'), installing.reached]);

    const behind = await site.server({ driverInfo: { deploy_callback_timeout: 0.5 } });
    await behind.verb('active');
    await site.service.sleep(1000);
    expect(await behind.show()).toMatchObject({
      provision_state: 'deploying',
      driver_internal_info: { queued: true },
    });
    expect(behind.bmc.requests).toEqual([]);

    installing.open();
    expect((await behind.reach('deploy failed')).last_error).toContain('Timed out after 500ms');
  }),
);

test(
  'no slot or place leaks on abort, timeout, undeploy or deletion, and a raised limit frees the queue',
  onVirtualSite(
    { STATEHOUSE_MAX_CONCURRENT_DEPLOYS: '1', STATEHOUSE_MAX_CONCURRENT_CLEANS: '1' },
    async (site) => {
      const waiter = () => site.fake({ fake_wait: 'deploy' }, 'manage', 'provide');
      const nodes = await Promise.all(Array.from({ length: 8 }, waiter));
      const [aborted, undeployed, deleted, timedOut, abortedInQueue, deletedInQueue, holder, last] = nodes;
      const remove = async (node: typeof aborted) => {
        await node!.send('set_maintenance', { maintenance: true });
        bodyOf(await site.api.delete(`nodes/${node!.uuid}`), 204);
      };
      await timedOut!.set('/driver_info/deploy_callback_timeout', 0.1);
      for (const node of nodes) await node.verb('active');

      expect((await abortedInQueue!.take('abort', 'deploy failed')).last_error).toContain(
        'while it was queued',
      );
      await remove(deletedInQueue);
      await aborted!.reach('wait call-back');
      await aborted!.take('abort', 'deploy failed');
      await undeployed!.reach('wait call-back');
      await undeployed!.take('deleted', 'available');
      await deleted!.reach('wait call-back');
      await remove(deleted);
      await timedOut!.reach('deploy failed');
      await holder!.reach('wait call-back');
      expect((await last!.show()).driver_internal_info.queued).toBe(true);

      site.service.restart({ STATEHOUSE_MAX_CONCURRENT_DEPLOYS: '0' });
      await last!.reach('wait call-back');
      for (const node of [holder, last]) await node!.verb('abort');
      await Promise.all([allFree(site.service, 'deploy'), allFree(site.service, 'clean')]);
    },
  ),
);
