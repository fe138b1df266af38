apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: beamgap
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: beamgap
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 40 # Tables keep only one of the two cores busy, which reads as 50.
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600 # A new pod must fetch and load its models, so let go of one slowly.
