apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: synthesizers.slipway.dev
spec:
  group: slipway.dev
  scope: Cluster
  names:
    kind: Synthesizer
    singular: synthesizer
    plural: synthesizers
    categories:
      - slipway
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Function
          type: string
          jsonPath: .spec.function.name
        - name: Chart
          type: string
          jsonPath: .spec.helm.path
        - name: Halted
          type: string
          jsonPath: .status.conditions[?(@.type=="Halted")].status
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Halted")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Renders Compositions.
          required:
            - spec
          properties:
            spec:
              type: object
              description: Either function or helm.
              properties:
                function:
                  type: object
                  description: A KRM function.
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: A file in SLIPWAY_FUNCTIONS_DIR on the worker.
                      minLength: 1
                      maxLength: 255
                    args:
                      type: array
                      items:
                        type: string
                        description: An argument. No shell reads it.
                        maxLength: 4096
                        pattern: ^[^\x00]*$
                      maxItems: 100
                helm:
                  type: object
                  description: A chart in git, rendered with the Composition's values.
                  required:
                    - repoURL
                  properties:
                    repoURL:
                      type: string
                      description: A repository that SLIPWAY_GIT_URL allows.
                      minLength: 1
                    path:
                      type: string
                      description: The chart's folder. Defaults to the repository's root.
                    revision:
                      type: string
                      description: A tag, commit or branch. Defaults to HEAD.
                timeout:
                  type: string
                  description: How long a render may take, such as 30s or 2m; at most 1h. Defaults
                    to 30s.
                  maxLength: 20
                  pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('1h')
                      message: give a duration from 1s to 1h
                refs:
                  type: array
                  items:
                    type: object
                    description: An input.
                    required:
                      - key
                      - resource
                    properties:
                      key:
                        type: string
                        description: Names the input.
                        minLength: 1
                        maxLength: 253
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                      resource:
                        type: object
                        description: Its type. Never a Secret.
                        required:
                          - version
                          - kind
                        properties:
                          group:
                            type: string
                            description: Empty for the core group.
                            pattern: ^([a-z0-9][a-z0-9.-]*)?$
                          version:
                            type: string
                            description: Such as v1.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                          kind:
                            type: string
                            description: Such as ConfigMap.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                          name:
                            type: string
                            description: The object to read, in place of a binding.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                          namespace:
                            type: string
                            description: Where the named object is. Defaults to the Composition's namespace.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                      defer:
                        type: boolean
                        description: Its changes wait for the cooldown.
                  maxItems: 100
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - key
                rollout:
                  type: object
                  description: How a change to this Synthesizer reaches its Compositions.
                  properties:
                    maxInFlight:
                      type: integer
                      description: How many may be unverified at once. Defaults to 1.
                      minimum: 1
                      maximum: 1000
                    maxFailures:
                      type: integer
                      description: How many failures halt it. Defaults to 1.
                      minimum: 1
                      maximum: 1000
              x-kubernetes-validations:
                - rule: has(self.function) != has(self.helm)
                  message: set either function or helm
            status:
              type: object
              description: The health gate and the cooldown.
              properties:
                observedGeneration:
                  type: integer
                  description: The generation that failed and conditions are about.
                failed:
                  type: array
                  items:
                    type: string
                    description: A Composition that this generation failed on.
                conditions:
                  type: array
                  items:
                    type: object
                    description: Halted is True once maxFailures Compositions have failed.
                    properties:
                      type:
                        type: string
                        description: Halted.
                      status:
                        type: string
                        description: True or False.
                      reason:
                        type: string
                        description: One word.
                      message:
                        type: string
                        description: Names the Compositions that failed.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                        format: date-time
                cooldown:
                  type: object
                  description: The last deferred dispatch for this Synthesizer.
                  properties:
                    started:
                      type: string
                      description: When it was.
                      format: date-time
                    passedOver:
                      type: integer
                      description: How many times in a row a deferred input has gone before a
                        Synthesizer's change.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: compositions.slipway.dev
spec:
  group: slipway.dev
  scope: Namespaced
  names:
    kind: Composition
    singular: composition
    plural: compositions
    categories:
      - slipway
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Synthesizer
          type: string
          jsonPath: .spec.synthesizer.name
        - name: Application
          type: string
          jsonPath: .spec.application
        - name: Reason
          type: string
          jsonPath: .status.currentSynthesis.reason
        - name: Rollout
          type: string
          jsonPath: .status.currentSynthesis.rollout.status
        - name: Waiting-For
          type: string
          jsonPath: .status.waitingFor
        - name: Error
          type: string
          jsonPath: .status.error
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: One Application's use of a Synthesizer.
          required:
            - spec
          properties:
            spec:
              type: object
              description: What to render, and where to.
              required:
                - synthesizer
                - application
              properties:
                synthesizer:
                  type: object
                  description: What renders it.
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: The Synthesizer's name.
                      minLength: 1
                      maxLength: 253
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                application:
                  type: string
                  description: The Argo CD Application, as [argo:][namespace/]name. It must name
                    this in slipway/composition.
                  pattern: ^([a-z0-9][a-z0-9-]{0,62}:)?([a-z0-9][a-z0-9-]{0,62}/)?[a-z0-9][a-z0-9.-]{0,252}$
                bindings:
                  type: array
                  items:
                    type: object
                    description: Gives an object to one of the Synthesizer's refs.
                    required:
                      - key
                      - resource
                    properties:
                      key:
                        type: string
                        description: Names the input.
                        minLength: 1
                        maxLength: 253
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                      resource:
                        type: object
                        description: An object in this Composition's namespace.
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            description: Its name.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                          namespace:
                            type: string
                            description: If given, it must be this Composition's.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                  maxItems: 100
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - key
                values:
                  type: object
                  description: For the function or chart.
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              description: Written by slipway.
              properties:
                inputRevisions:
                  type: array
                  items:
                    type: object
                    description: One version of an input.
                    properties:
                      key:
                        type: string
                        description: Names the input.
                        minLength: 1
                        maxLength: 253
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                      resourceVersion:
                        type: string
                        description: The input's.
                      revision:
                        type: integer
                        description: Its slipway/revision annotation.
                      synthesizerGeneration:
                        type: integer
                        description: Its slipway/synthesizer-generation annotation.
                inFlightSynthesis:
                  type: object
                  description: Dispatched, and not in git yet.
                  properties:
                    uuid:
                      type: string
                      description: Identifies it.
                    reason:
                      type: string
                      description: One of InitialSynthesis, ForcedResynthesis, CompositionModified,
                        InputModified, DeferredInputModified,
                        SynthesizerModified, Retry.
                    attempts:
                      type: integer
                      description: 1, and one more with each Retry.
                    deferred:
                      type: boolean
                      description: It waited for the cooldown.
                    initialized:
                      type: string
                      description: When it was dispatched.
                      format: date-time
                    observedCompositionGeneration:
                      type: integer
                      description: The generation that it renders.
                    observedSynthesizerGeneration:
                      type: integer
                      description: The generation that it uses.
                    synthesizer:
                      type: object
                      description: The Synthesizer that it uses.
                      properties:
                        name:
                          type: string
                          description: Its name.
                        uid:
                          type: string
                          description: Its uid.
                    inputRevisions:
                      type: array
                      items:
                        type: object
                        description: One version of an input.
                        properties:
                          key:
                            type: string
                            description: Names the input.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                          resourceVersion:
                            type: string
                            description: The input's.
                          revision:
                            type: integer
                            description: Its slipway/revision annotation.
                          synthesizerGeneration:
                            type: integer
                            description: Its slipway/synthesizer-generation annotation.
                      default: []
                    forceResynthesis:
                      type: string
                      description: The slipway/force-resynthesis annotation at dispatch.
                    gated:
                      type: boolean
                      description: The Synthesizer's health gate counts its outcome.
                    replaces:
                      type: string
                      description: The running synthesis that it took the place of.
                    results:
                      type: array
                      items:
                        type: object
                        description: What the function reported.
                        properties:
                          message:
                            type: string
                            description: Its words.
                          severity:
                            type: string
                            description: warning or info.
                          tags:
                            type: object
                            additionalProperties:
                              type: string
                    synthesized:
                      type: string
                      description: When it was rendered.
                      format: date-time
                    canceled:
                      type: string
                      description: When it ended with no verdict. It will be tried again.
                      format: date-time
                    renderFailed:
                      type: boolean
                      description: The function or chart gave no usable output.
                    commit:
                      type: string
                      description: A commit that holds its output.
                    rollout:
                      type: object
                      description: Its verdict.
                      properties:
                        id:
                          type: string
                          description: For slipway status.
                        status:
                          type: string
                          description: As for any rollout.
                    rolledBack:
                      type: boolean
                      description: Git went back to the last output that was deployed.
                    ready:
                      type: string
                      description: When it was found deployed.
                      format: date-time
                currentSynthesis:
                  type: object
                  description: The one whose output is in git.
                  properties:
                    uuid:
                      type: string
                      description: Identifies it.
                    reason:
                      type: string
                      description: One of InitialSynthesis, ForcedResynthesis, CompositionModified,
                        InputModified, DeferredInputModified,
                        SynthesizerModified, Retry.
                    attempts:
                      type: integer
                      description: 1, and one more with each Retry.
                    deferred:
                      type: boolean
                      description: It waited for the cooldown.
                    initialized:
                      type: string
                      description: When it was dispatched.
                      format: date-time
                    observedCompositionGeneration:
                      type: integer
                      description: The generation that it renders.
                    observedSynthesizerGeneration:
                      type: integer
                      description: The generation that it uses.
                    synthesizer:
                      type: object
                      description: The Synthesizer that it uses.
                      properties:
                        name:
                          type: string
                          description: Its name.
                        uid:
                          type: string
                          description: Its uid.
                    inputRevisions:
                      type: array
                      items:
                        type: object
                        description: One version of an input.
                        properties:
                          key:
                            type: string
                            description: Names the input.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                          resourceVersion:
                            type: string
                            description: The input's.
                          revision:
                            type: integer
                            description: Its slipway/revision annotation.
                          synthesizerGeneration:
                            type: integer
                            description: Its slipway/synthesizer-generation annotation.
                      default: []
                    forceResynthesis:
                      type: string
                      description: The slipway/force-resynthesis annotation at dispatch.
                    gated:
                      type: boolean
                      description: The Synthesizer's health gate counts its outcome.
                    replaces:
                      type: string
                      description: The running synthesis that it took the place of.
                    results:
                      type: array
                      items:
                        type: object
                        description: What the function reported.
                        properties:
                          message:
                            type: string
                            description: Its words.
                          severity:
                            type: string
                            description: warning or info.
                          tags:
                            type: object
                            additionalProperties:
                              type: string
                    synthesized:
                      type: string
                      description: When it was rendered.
                      format: date-time
                    canceled:
                      type: string
                      description: When it ended with no verdict. It will be tried again.
                      format: date-time
                    renderFailed:
                      type: boolean
                      description: The function or chart gave no usable output.
                    commit:
                      type: string
                      description: A commit that holds its output.
                    rollout:
                      type: object
                      description: Its verdict.
                      properties:
                        id:
                          type: string
                          description: For slipway status.
                        status:
                          type: string
                          description: As for any rollout.
                    rolledBack:
                      type: boolean
                      description: Git went back to the last output that was deployed.
                    ready:
                      type: string
                      description: When it was found deployed.
                      format: date-time
                previousSynthesis:
                  type: object
                  description: The one before the current.
                  properties:
                    uuid:
                      type: string
                      description: Identifies it.
                    reason:
                      type: string
                      description: One of InitialSynthesis, ForcedResynthesis, CompositionModified,
                        InputModified, DeferredInputModified,
                        SynthesizerModified, Retry.
                    attempts:
                      type: integer
                      description: 1, and one more with each Retry.
                    deferred:
                      type: boolean
                      description: It waited for the cooldown.
                    initialized:
                      type: string
                      description: When it was dispatched.
                      format: date-time
                    observedCompositionGeneration:
                      type: integer
                      description: The generation that it renders.
                    observedSynthesizerGeneration:
                      type: integer
                      description: The generation that it uses.
                    synthesizer:
                      type: object
                      description: The Synthesizer that it uses.
                      properties:
                        name:
                          type: string
                          description: Its name.
                        uid:
                          type: string
                          description: Its uid.
                    inputRevisions:
                      type: array
                      items:
                        type: object
                        description: One version of an input.
                        properties:
                          key:
                            type: string
                            description: Names the input.
                            minLength: 1
                            maxLength: 253
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._:-]*$
                          resourceVersion:
                            type: string
                            description: The input's.
                          revision:
                            type: integer
                            description: Its slipway/revision annotation.
                          synthesizerGeneration:
                            type: integer
                            description: Its slipway/synthesizer-generation annotation.
                      default: []
                    forceResynthesis:
                      type: string
                      description: The slipway/force-resynthesis annotation at dispatch.
                    gated:
                      type: boolean
                      description: The Synthesizer's health gate counts its outcome.
                    replaces:
                      type: string
                      description: The running synthesis that it took the place of.
                    results:
                      type: array
                      items:
                        type: object
                        description: What the function reported.
                        properties:
                          message:
                            type: string
                            description: Its words.
                          severity:
                            type: string
                            description: warning or info.
                          tags:
                            type: object
                            additionalProperties:
                              type: string
                    synthesized:
                      type: string
                      description: When it was rendered.
                      format: date-time
                    canceled:
                      type: string
                      description: When it ended with no verdict. It will be tried again.
                      format: date-time
                    renderFailed:
                      type: boolean
                      description: The function or chart gave no usable output.
                    commit:
                      type: string
                      description: A commit that holds its output.
                    rollout:
                      type: object
                      description: Its verdict.
                      properties:
                        id:
                          type: string
                          description: For slipway status.
                        status:
                          type: string
                          description: As for any rollout.
                    rolledBack:
                      type: boolean
                      description: Git went back to the last output that was deployed.
                    ready:
                      type: string
                      description: When it was found deployed.
                      format: date-time
                lastDeployedCommit:
                  type: string
                  description: A commit that holds the last output that was deployed.
                error:
                  type: string
                  description: Why the last try failed.
                waitingFor:
                  type: string
                  description: What must exist or agree before it can be rendered.
