ARG NODE_IMAGE=node:22-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /opt/slipway
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig*.json ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE} AS renderers
ARG HELM_VERSION=v3.19.0
ARG KUSTOMIZE_VERSION=v5.8.1
WORKDIR /tmp
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl
RUN archive="helm-${HELM_VERSION}-linux-$(dpkg --print-architecture).tar.gz" \
  && curl -fsSL -O "https://get.helm.sh/${archive}" -O "https://get.helm.sh/${archive}.sha256sum" \
  && sha256sum -c "${archive}.sha256sum" \
  && tar -xzf "${archive}" --strip-components=1 --no-same-owner
RUN archive="kustomize_${KUSTOMIZE_VERSION}_linux_$(dpkg --print-architecture).tar.gz" \
  && release="https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2F${KUSTOMIZE_VERSION}" \
  && curl -fsSL -O "${release}/${archive}" -O "${release}/checksums.txt" \
  && sha256sum -c --ignore-missing checksums.txt \
  && tar -xzf "${archive}" --no-same-owner

FROM ${NODE_IMAGE}
# openssh-client has ssh for remotes, and ssh-keygen for signed commits.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node /var/lib/slipway \
  && ln -s /opt/slipway/dist/bin.cjs /usr/local/bin/slipway
COPY --from=renderers /tmp/helm /tmp/kustomize /usr/local/bin/
COPY --from=build /opt/slipway/node_modules /opt/slipway/node_modules
COPY --from=build /opt/slipway/dist /opt/slipway/dist
COPY package.json LICENSE /opt/slipway/

ENV NODE_ENV=production SLIPWAY_DATA_DIR=/var/lib/slipway SLIPWAY_LISTEN=0.0.0.0:8080
# The user `node`, by number so that Kubernetes can check runAsNonRoot.
USER 1000:1000
WORKDIR /var/lib/slipway
EXPOSE 8080
# tini reaps what git, ssh and killed functions leave behind.
ENTRYPOINT ["tini", "--", "slipway"]
CMD ["worker"]
