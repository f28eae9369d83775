# The platform team's part. Changing the sidecar's image reaches one Composition at a time, and halts at the first failure.
apiVersion: slipway.dev/v1alpha1
kind: Synthesizer
metadata:
  name: web-service
spec:
  function:
    name: web-service
    args: [registry.example.com/platform/proxy:v1]
  refs:
    - key: settings
      resource: { version: v1, kind: ConfigMap }
  rollout: { maxInFlight: 1, maxFailures: 1 }
