# The worker needs a grant for this project: see docs/access.md.
deploy:
  stage: deploy
  image:
    name: registry.example.com/platform/slipway:0.2.0 # built from slipway's Dockerfile
    entrypoint: ['']
  id_tokens:
    SLIPWAY_TOKEN: { aud: slipway }
  variables:
    GIT_STRATEGY: none
    SLIPWAY_URL: https://slipway.example.com
  script:
    - slipway deploy checkout --image "$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA" --id "gitlab-$CI_JOB_ID" --rollback
  environment: production
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
