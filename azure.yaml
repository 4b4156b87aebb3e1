name: statehouse
requiredVersions:
  # `remoteBuild` has had its present meaning since this release.
  azd: ">= 1.23.12"
services:
  statehouse:
    project: .
    language: ts
    host: function
    # `npm run zip` stages the app here, with its dependencies, so Azure has nothing to build.
    dist: .cache/function-app
    remoteBuild: false
    hooks:
      prepackage:
        posix:
          shell: sh
          run: npm ci && npm run zip
        windows:
          shell: pwsh
          run: npm ci && npm run zip
      predeploy:
        posix:
          shell: sh
          run: npx tsx infra/predeploy.ts
        windows:
          shell: pwsh
          run: npx tsx infra/predeploy.ts
