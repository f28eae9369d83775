# slipway commits apps/storefront/storefront.generated.yaml to this repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: storefront
  namespace: argocd
  annotations:
    slipway/managed: 'true'
    slipway/composition: team-a/storefront
spec:
  project: default
  source:
    repoURL: https://git.example.com/shop/deploy.git
    path: apps/storefront
    targetRevision: main
  destination:
    server: https://kubernetes.default.svc
    namespace: team-a
  syncPolicy:
    automated: { prune: true }
