# A product team's part.
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront-settings
  namespace: team-a
data:
  CURRENCY: EUR
---
apiVersion: slipway.dev/v1alpha1
kind: Composition
metadata:
  name: storefront
  namespace: team-a
spec:
  synthesizer: { name: web-service }
  application: argocd/storefront
  bindings:
    - key: settings
      resource: { name: storefront-settings }
  values:
    image: registry.example.com/shop/storefront:v1
    replicas: 2
