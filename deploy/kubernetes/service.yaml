apiVersion: v1
kind: Service
metadata:
  name: beamgap
spec:
  type: ClusterIP
  ports:
    - name: http
      port: 80
      targetPort: http
