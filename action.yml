name: slipway deploy
description: Rolls images out to an app, or releases them through a pipeline, and passes only once they are live and healthy.

inputs:
  app:
    description: The Argo CD Application, as name or namespace/name, after ARGO and a colon for another Argo CD.
  service:
    description: In place of app, the service to release through its pipeline.
  images:
    description: Images with their tags or digests, separated by spaces, commas or lines.
  revision:
    description: In place of images, a commit on the app's branch to verify. Nothing is written.
  until:
    description: For a release, pass once this stage has. The release goes on.
  skip:
    description: For a release, the stages to leave out. It needs break-glass.
  url:
    description: The worker's address. Without it, the step's SLIPWAY_URL or TEMPORAL_* variables are used.
  token:
    description: The deploy token or a JWT. Without it, the job's own ID token is sent, if the job may have one.
  audience:
    description: The audience of the job's ID token. The default is slipway.
  timeout:
    description: Give up after this long, such as 15m.
  soak:
    description: It must stay healthy this long.
  check:
    description: Checks of the worker's configuration file that must pass, separated by spaces, commas or lines.
  pin:
    description: true writes tag@digest. The default is the app's annotation.
  rollback:
    description: true restores the previous images if it fails; false does not. The default is the app's annotation.
  write:
    description: false only watches, until something else puts the images in git.
  sync:
    description: true starts the sync where auto-sync is off.
  dry-run:
    description: true shows the diff and writes nothing.
  branch:
    description: Push to this branch for a pull request, then watch for the merge.
  pull-request:
    description: merge opens a pull request and merges it; wait leaves the merge to a person. The default is the app's annotation.
  merge-timeout:
    description: Close the pull request if it is not merged by then, such as 3d.
  break-glass:
    description: A reason to pass a lock or a block, to skip a stage, or to deploy to an app that needs approval.
  id:
    description: The id of the rollout or release. The same id again attaches to it.
  author:
    description: Who to record. The default is whoever started the job.
  source-commit:
    description: The commit that the images were built from. The default is the job's.
  source-time:
    description: That commit's time, in ISO 8601. The default is that of a push's head commit.
  source-url:
    description: The run that built the images. The default is this one.
  cli-sha256:
    description: Run the CLI that the worker serves only if it has one of these checksums, separated by spaces, commas or lines.
  build:
    description: true builds slipway from the action's own source, and runs no code that the worker serves.

outputs:
  id:
    description: The id of the rollout or release.
    value: ${{ steps.deploy.outputs.id }}
  status:
    description: deployed, released, planned, failed, aborted, cancelled, superseded, rejected or refused; running under until.
    value: ${{ steps.deploy.outputs.status }}
  commit:
    description: The commit that set the images, if there is one. Empty for a release.
    value: ${{ steps.deploy.outputs.commit }}
  result:
    description: The whole result, as JSON.
    value: ${{ steps.deploy.outputs.result }}

runs:
  using: composite
  steps:
    - name: Deploy
      id: deploy
      shell: bash
      # Through the environment, so that no input is ever part of a script.
      env:
        SLIPWAY_ACTION_INPUTS: ${{ toJSON(inputs) }}
      run: exec node "$GITHUB_ACTION_PATH/scripts/action/main.js"
