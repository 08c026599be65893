# Runs the code of pull requests under bubblewrap. Its data folder holds only what can be made again.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sprag-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: sprag, role: worker}
  template:
    metadata:
      labels: {app: sprag, role: worker}
    spec:
      # An unmasked /proc is allowed only in a user namespace.
      hostUsers: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      # SPRAG_DRAIN_SECONDS, and the time that jobs get to stop after it.
      terminationGracePeriodSeconds: 40
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      volumes:
        - name: app
          secret:
            secretName: sprag
            defaultMode: 288 # 0440
            items: [{key: app.toml, path: app.toml}]
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: sprag
          image: sprag
          args: [worker]
          env:
            - {name: SPRAG_SETTINGS, value: /etc/sprag/app.toml}
            - {name: SPRAG_LOG_FORMAT, value: json}
            - name: SPRAG_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: sprag, key: database-url}
            - {name: SPRAG_WORKERS, value: "1"}
            - {name: SPRAG_MAX_DATA_MB, value: "20480"}
          ports:
            - {name: http, containerPort: 3000}
          # It listens once it has upgraded the tables.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          volumeMounts:
            - {name: app, mountPath: /etc/sprag, readOnly: true}
            - {name: data, mountPath: /var/lib/sprag}
            - {name: tmp, mountPath: /tmp}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # Bubblewrap makes a user namespace, mounts in it, and mounts a /proc of its own. The defaults forbid each.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            procMount: Unmasked
          resources:
            requests: {cpu: "2", memory: 6Gi, ephemeral-storage: 40Gi}
            limits: {memory: 10Gi}
