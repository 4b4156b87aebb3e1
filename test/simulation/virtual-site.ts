import { EmulatedBmc, type EmulatedBmcOptions } from '../../src/products/ironic/redfish/emulator/bmc.js';
import { kindOf } from '../../src/products/ironic/redfish/emulator/wire.js';
import { siteOn } from '../support/provisioning/site.js';
import { OutboundError } from './build.js';
import { onVirtualClock, type VirtualService } from './virtual-service.js';

export type VirtualSite = ReturnType<typeof siteOn> & { service: VirtualService };

/** A test's body, run on the virtual clock with emulated servers. They have installers, but no agents. */
export const onVirtualSite =
  (env: Record<string, string>, test: (site: VirtualSite) => Promise<void>) => () =>
    onVirtualClock({ STATEHOUSE_PUBLIC_URL: 'https://statehouse.invalid', ...env }, (service) =>
      test({ ...siteOn(service, labOn(service)), service }),
    );

function labOn({ network }: VirtualService) {
  let count = 0;
  return {
    add(options: EmulatedBmcOptions = {}) {
      const name = `bmc${++count}`;
      const address = network.add(name, {
        async serve({ method, path, headers, body }) {
          const answer = await bmc.handle({ kind: kindOf(method, path, body), method, path, headers, body });
          if (answer === 'drop') throw new OutboundError('dropped', 'the connection was lost');
          return answer === 'hang' ? new Promise<never>(() => {}) : answer;
        },
      });
      const bmc: EmulatedBmc = new EmulatedBmc(address, { name, ...options });
      return bmc;
    },
  };
}
