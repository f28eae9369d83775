name: deploy
on:
  push:
    branches: [main]
permissions: {}

jobs:
  deploy:
    runs-on: ubuntu-latest
    # The worker needs a grant for this repository: see docs/access.md.
    permissions:
      id-token: write
    steps:
      # Your copy of slipway's repository, at a tag or commit.
      - uses: acme/slipway@v0.2.0
        with:
          url: https://slipway.example.com
          app: checkout
          images: ghcr.io/acme/checkout:${{ github.sha }}
          rollback: true
