name: slipway deploy
description: Rolls images out through git and Argo CD, and passes only once they are live and healthy.

inputs:
  app:
    description: The Argo CD Application, as name or namespace/name.
    required: true
  images:
    description: Images with their tags or digests, separated by spaces, commas or lines.
  revision:
    description: In place of images, a commit on the app's branch to verify. Nothing is written.
  url:
    description: The worker's address. Without it, the step's SLIPWAY_URL or TEMPORAL_* variables are used.
  token:
    description: The deploy token or a JWT.
  timeout:
    description: Give up after this long, such as 15m.
  soak:
    description: It must stay healthy this long.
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
  break-glass:
    description: A reason to pass a lock or a block.
  id:
    description: The rollout's id. The same id again attaches to that rollout.
  author:
    description: Who to record. The default is whoever started the job.
  source-commit:
    description: The commit that the images were built from. The default is the job's.
  source-time:
    description: That commit's time, in ISO 8601. The default is that of a push's head commit.
  source-url:
    description: The run that built the images. The default is this one.

outputs:
  id:
    description: The rollout's id.
    value: ${{ steps.deploy.outputs.id }}
  status:
    description: deployed, planned, failed, aborted, cancelled, superseded or refused.
    value: ${{ steps.deploy.outputs.status }}
  commit:
    description: The commit that set the images, if there is one.
    value: ${{ steps.deploy.outputs.commit }}
  result:
    description: The whole result, as JSON.
    value: ${{ steps.deploy.outputs.result }}

runs:
  using: composite
  steps:
    - name: Build slipway
      shell: bash
      run: |
        [ -x "$GITHUB_ACTION_PATH/dist/bin.cjs" ] || node "$GITHUB_ACTION_PATH/scripts/setup.js"
    - name: Deploy
      id: deploy
      shell: bash
      # Through the environment, so that no input is ever part of a script.
      env:
        SLIPWAY_ACTION_INPUTS: ${{ toJSON(inputs) }}
      run: exec node "$GITHUB_ACTION_PATH/dist/action/main.js"
