import { expect, test } from 'vitest';
import { bodyOf, expectRefusal } from '../../support/ironic-api/api.js';
import { DEPLOY_ISO, holdStep, type Server, stepsOf, useSite } from '../../support/provisioning/site.js';

const site = useSite({ STATEHOUSE_AGENT_ERASE_DEVICES_ITERATIONS: '3' });

const step = (name: string) => ({ interface: 'deploy', step: name });
const owed = async (server: Server) => (await server.show()).driver_internal_info.erase_owed;

async function deployed(driverInfo = {}) {
  const server = await site.server({
    deploy: 'direct',
    driverInfo,
    steps: [{ kind: 'clean', step: 'erase_pstore' }],
  });
  await server.take('active', 'active');
  return server;
}

test.concurrent('neither erase_pstore nor a cleaning with no erasing step is an erase', async () => {
  const server = await deployed({
    clean_step_priorities: 'erase_devices:0, deploy.erase_devices_metadata=0, erase_pstore:5',
  });
  expect((await server.take('deleted', 'clean failed')).last_error).toMatch(
    /last tenant's data, yet the agent has no disk-erasing step/,
  );
  await server.take('manage', 'manageable');
  await server.take('clean', 'manageable', { clean_steps: [step('erase_pstore')] });
  expect(await owed(server)).toBe(true);
  await server.set('/driver_info/deploy_iso', '');
  expect((await server.take('provide', 'clean failed')).last_error).toMatch(
    /last tenant's data, yet neither/,
  );

  await server.set('/driver_info/deploy_iso', DEPLOY_ISO);
  await server.take('manage', 'manageable');
  await server.take('clean', 'manageable', { clean_steps: [step('erase_devices')] });
  expect([await owed(server), stepsOf(server)]).toEqual([
    undefined,
    ['write_image', 'erase_pstore', 'erase_devices'],
  ]);
});

test.concurrent("the agent gets the node's erase and burn-in options, the service's, and nothing of the BMC", async () => {
  const server = await deployed({
    agent_erase_devices_zeroize: 'No',
    agent_burnin_cpu_timeout: 60,
    clean_step_priorities: { 'deploy.erase_devices': 0 },
  });
  await server.take('deleted', 'available');
  expect(stepsOf(server)).toEqual(['write_image', 'erase_devices_metadata']);
  const { driver_info, driver_internal_info } = server.agent.node as any;
  expect(driver_info).toEqual({ agent_burnin_cpu_timeout: 60 });
  expect(driver_internal_info).toMatchObject({
    agent_erase_devices_zeroize: false,
    agent_erase_devices_iterations: 3,
    disk_erasure_concurrency: 4,
  });
});

test.concurrent('options that would erase nothing, or name no step, are refused', async () => {
  const server = await deployed({
    agent_erase_devices_zeroize: false,
    agent_erase_devices_iterations: 0,
    clean_step_priorities: 'erase_device:0',
  });
  expectRefusal(await server.ask('deleted'), 400, /an erase would write nothing/);
  await server.set('/driver_info/agent_erase_devices_iterations', 1);
  expect((await server.take('deleted', 'clean failed')).last_error).toMatch(
    /name deploy.erase_device, and the agent has only/,
  );
  expect(stepsOf(server)).toEqual(['write_image']);
});

test.concurrent.for([false, true])(
  'maintenance in clean wait lets no further step start (after a fault: %s)',
  async (afterFault) => {
    const server = await site.server({ deploy: 'direct' });
    await server.take('manage', 'manageable');
    if (afterFault) {
      server.agent.beforeStep = () => Promise.reject(new Error('A disk hung'));
      expect((await server.take('provide', 'clean failed')).fault).toBe('clean failure');
      await server.take('manage', 'manageable');
      server.agent.stepsRun.length = 0;
    }
    const erasing = holdStep(server, 'erase_devices_metadata');
    await server.verb('provide');
    await erasing.reached;
    await server.until((node) =>
      expect([node.provision_state, node.clean_step.step]).toEqual(['clean wait', 'erase_devices_metadata']),
    );
    bodyOf(await site.api.put(`nodes/${server.uuid}/maintenance`, { reason: 'Wrong server!' }), 202);
    erasing.open();
    const { driver_internal_info: held } = await server.until((node) =>
      expect(node.driver_internal_info.current_step).toBe(
        'wait for maintenance to end, then deploy.erase_devices',
      ),
    );
    await server.until((node) =>
      expect(node.driver_internal_info.agent_last_heartbeat).not.toBe(held.agent_last_heartbeat),
    );
    expect([stepsOf(server), server.disk().includes('old tenant')]).toEqual([
      ['erase_devices_metadata'],
      true,
    ]);

    bodyOf(await site.api.delete(`nodes/${server.uuid}/maintenance`), 202);
    await server.reach('available');
    expect(server.disk().includes('old tenant')).toBe(false);
  },
);
