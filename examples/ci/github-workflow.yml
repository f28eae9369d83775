name: deploy
on:
  push:
    branches: [main]
permissions: {}

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      # Your copy of slipway's repository, at a tag or commit.
      - uses: acme/slipway@v0.1.0
        with:
          url: https://slipway.example.com
          token: ${{ secrets.SLIPWAY_TOKEN }}
          app: checkout
          images: ghcr.io/acme/checkout:${{ github.sha }}
          rollback: true
