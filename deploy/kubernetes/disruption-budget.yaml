apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: beamgap
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: beamgap
