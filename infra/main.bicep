targetScope = 'subscription'

@description('Names the resource group, rg-<name>, and makes the other names unique.')
@minLength(1)
@maxLength(64)
param environmentName string

@description('A region that offers the Flex Consumption plan.')
param location string

@description('The secret of the first credential, `admin`, in letters and digits. Used only at the first deployment.')
@metadata({ azd: { type: 'generate', config: { length: 40, noSpecial: true } } })
@minLength(24)
@secure()
param adminSecret string

@description('32 random bytes in base64. Used only at the first deployment.')
@metadata({ azd: { type: 'generate', config: { length: 43, noSpecial: true } } })
@minLength(43)
@maxLength(44)
@secure()
param encryptionKey string

@description('The object id of whoever may read and change the two secrets.')
param administratorId string = ''

@description('A subnet from which to reach BMCs. It must be delegated to Microsoft.App/environments.')
param subnetId string = ''

@description('The value of STATEHOUSE_ALLOWED_ADDRESSES.')
param allowedAddresses string = ''

@description('The value of STATEHOUSE_MACHINES: modules in the zip, such as machines/orders.js.')
param machines string = ''

@description('Any other app settings.')
param settings { *: string } = {}

@description('Instances kept warm for HTTP, and again for the engine. With 0, an idle app takes seconds to answer.')
@minValue(0)
param alwaysReadyInstances int = 1

@minValue(1)
@maxValue(1000)
param maximumInstances int = 40

@description('Check that the Flex Consumption plan offers it in your region.')
@allowed(['22', '24'])
param nodeVersion string = '22'

@allowed(['Standard_LRS', 'Standard_ZRS'])
param storageSku string = 'Standard_LRS'

var suffix = uniqueString(subscription().id, environmentName, location)
var tags = { 'azd-env-name': environmentName }

resource group 'Microsoft.Resources/resourceGroups@2024-03-01' = {
  name: 'rg-${environmentName}'
  location: location
  tags: tags
}

module identity 'modules/identity.bicep' = {
  scope: group
  params: { name: 'id-statehouse-${suffix}', location: location, tags: tags }
}

module storage 'modules/storage.bicep' = {
  scope: group
  params: {
    name: 'statehouse${suffix}'
    location: location
    tags: tags
    sku: storageSku
    principalId: identity.outputs.principalId
  }
}

module vault 'modules/vault.bicep' = {
  scope: group
  params: {
    name: 'kv-sh-${suffix}'
    location: location
    tags: tags
    principalId: identity.outputs.principalId
    administratorId: administratorId
    credentials: 'admin:operator:${adminSecret}'
    // azd generates the 43 characters without their padding.
    encryptionKey: '${take(encryptionKey, 43)}='
  }
}

module monitoring 'modules/monitoring.bicep' = {
  scope: group
  params: { name: 'statehouse-${suffix}', location: location, tags: tags, principalId: identity.outputs.principalId }
}

module app 'modules/app.bicep' = {
  scope: group
  params: {
    name: 'statehouse-${suffix}'
    location: location
    tags: tags
    identityName: identity.outputs.name
    storageName: storage.outputs.name
    packageContainer: storage.outputs.packageContainer
    vaultName: vault.outputs.name
    insightsName: monitoring.outputs.name
    subnetId: subnetId
    alwaysReadyInstances: alwaysReadyInstances
    maximumInstances: maximumInstances
    nodeVersion: nodeVersion
    settings: {
      ...(empty(allowedAddresses) ? {} : { STATEHOUSE_ALLOWED_ADDRESSES: allowedAddresses })
      ...(empty(machines) ? {} : { STATEHOUSE_MACHINES: machines })
      ...settings
    }
  }
}

output STATEHOUSE_URL string = app.outputs.url
output AZURE_RESOURCE_GROUP string = group.name
output AZURE_FUNCTION_APP_NAME string = app.outputs.name
output AZURE_FUNCTION_APP_ID string = app.outputs.id
output AZURE_KEY_VAULT_NAME string = vault.outputs.name
