apiVersion: apps/v1
kind: Deployment
metadata:
  name: beamgap
spec:
  # The autoscaler owns `replicas`.
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # A Service named beamgap would set BEAMGAP_PORT=tcp://..., which the server reads as its --port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # Above BEAMGAP_GRACE.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: beamgap
      containers:
        - name: beamgap
          image: beamgap
          ports:
            - name: http
              containerPort: 8000
          envFrom:
            - configMapRef:
                name: beamgap
          env:
            - name: BEAMGAP_API_KEY
              valueFrom:
                secretKeyRef:
                  name: beamgap
                  key: api-key
            - name: HF_TOKEN # For private or gated models.
              valueFrom:
                secretKeyRef:
                  name: beamgap
                  key: hf-token
                  optional: true
          # The server sizes its threads and its admission from the limits.
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              cpu: "2"
              memory: 4Gi
          # /health answers while models load, so a long download is never taken for a hang.
          startupProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet:
              path: /health
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /ready
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: models
              mountPath: /models
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: models
          emptyDir: {}
        - name: tmp
          emptyDir:
            sizeLimit: 64Mi
