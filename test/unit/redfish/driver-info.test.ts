import { expect, test } from 'vitest';
import { parseDriverInfo } from '../../../src/products/ironic/redfish/index.js';

const parse = (more: object) => parseDriverInfo({ redfish_address: 'bmc', ...more });

test.each([
  ['bmc.example', 'https://bmc.example', '/redfish/v1/', undefined],
  ['\uFEFF HTTPS://BMC.example/ \r\n', 'https://bmc.example', '/redfish/v1/', undefined],
  ['bmc:8443', 'https://bmc:8443', '/redfish/v1/', undefined],
  ['http://10.0.0.5/redfish', 'http://10.0.0.5', '/redfish/v1/', undefined],
  ['10.0.0.5/Redfish/V1/', 'https://10.0.0.5', '/redfish/v1/', undefined],
  ['10.0.0.5/24', 'https://10.0.0.5', '/redfish/v1/', undefined],
  ['https://10.0.0.5/24', 'https://10.0.0.5', '/redfish/v1/', undefined],
  ['fd00::5/64', 'https://[fd00::5]', '/redfish/v1/', undefined],
  ['10.0.0.5/redfish/v1/Managers/1', 'https://10.0.0.5', '/redfish/v1/', undefined],
  ['10.0.0.5/redfish/v1/Systems/1/Bios', 'https://10.0.0.5', '/redfish/v1/', '/redfish/v1/Systems/1'],
  ['fd00::5', 'https://[fd00::5]', '/redfish/v1/', undefined],
  ['[fd00::5]:8443', 'https://[fd00::5]:8443', '/redfish/v1/', undefined],
  ['https://proxy/rack1/api', 'https://proxy', '/rack1/api/', undefined],
  ['https://bmc/redfish/v1/Systems/', 'https://bmc', '/redfish/v1/', undefined],
  [
    'redfish-virtualmedia+http://bmc/redfish/v1/Systems/1',
    'http://bmc',
    '/redfish/v1/',
    '/redfish/v1/Systems/1',
  ],
  ['idrac-virtualmedia://bmc', 'https://bmc', '/redfish/v1/', undefined],
])('the address %j', (redfish_address, origin, root, system) => {
  expect(parse({ redfish_address }).redfish_address).toEqual({ origin, root, system });
});

test.each([
  [true, true],
  ['False', false],
  [' no ', false],
  [0, false],
  ['TRUE', true],
  ['', undefined],
  [null, undefined],
  [' /etc/bmc/ca.pem', '/etc/bmc/ca.pem'],
])('redfish_verify_ca %j', (redfish_verify_ca, expected) => {
  expect(parse({ redfish_verify_ca }).redfish_verify_ca).toBe(expected);
});

test('values are read as people type them, and a password is left alone', () => {
  const typed = {
    redfish_username: ' root ',
    redfish_password: ' pass ',
    redfish_auth_type: 'Session ',
    redfish_tls_minimum_version: 1.2,
    power_state_change_timeout: ' 90',
    deploy_iso: 'ignored',
  };
  expect(parse(typed)).toMatchObject({
    redfish_username: 'root',
    redfish_password: ' pass ',
    redfish_auth_type: 'session',
    redfish_tls_minimum_version: 'TLSv1.2',
    power_state_change_timeout: 90,
  });
  expect(parse({ redfish_password: 1234 }).redfish_password).toBe('1234');
});

test.each([
  [{ redfish_address: ' ' }, 'redfish_address is required'],
  [{ redfish_address: 'ipmi://bmc' }, 'redfish_address must be a host name or an http(s) URL'],
  [{ redfish_address: 'https:/bmc' }, 'redfish_address must be a host name'],
  [{ redfish_address: '/redfish/v1' }, 'redfish_address must be a host name'],
  [{ redfish_address: 'two words' }, 'redfish_address must be a host name'],
  [{ redfish_address: 'https://root:hunter2@bmc' }, 'redfish_address must not hold credentials'],
  [{ redfish_address: { a: 1 } }, 'redfish_address must be text'],
  [
    { redfish_auth_type: 'token', soft_power_off_timeout: -1 },
    'basic or session; soft_power_off_timeout must be',
  ],
  [{ redfish_tls_minimum_version: '1.0' }, 'must be 1.1, 1.2 or 1.3'],
  [{ redfish_request_timeout: 'soon' }, 'must be a number of seconds'],
])('%j is refused', (driverInfo, message) => {
  expect(() => parse(driverInfo)).toThrow(message);
  expect(() => parse(driverInfo)).not.toThrow('hunter2');
});
