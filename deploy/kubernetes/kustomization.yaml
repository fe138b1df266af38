apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml

labels:
  - pairs:
      app.kubernetes.io/name: beamgap
    includeSelectors: true

# Replace this with where you pushed the image. As it stands, it can pull nobody's.
images:
  - name: beamgap
    newName: registry.invalid/beamgap
    newTag: cpu

# Any setting goes here, and a change rolls the pods.
configMapGenerator:
  - name: beamgap
    literals:
      - BEAMGAP_MODEL=openai-community/gpt2,google-t5/t5-small
      - BEAMGAP_DRAIN=5 # Time for the cluster to stop sending to a pod that is ending.
      - BEAMGAP_GRACE=25
      - HF_HUB_OFFLINE=0 # With 1, only what /models holds already is used.
