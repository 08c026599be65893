# Receives webhooks and runs no code, so it is confined as any pod is.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sprag-server
spec:
  replicas: 2
  selector:
    matchLabels: {app: sprag, role: server}
  template:
    metadata:
      labels: {app: sprag, role: server}
    spec:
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
          args: [serve]
          env:
            - {name: SPRAG_SETTINGS, value: /etc/sprag/app.toml}
            - {name: SPRAG_LOG_FORMAT, value: json}
            - name: SPRAG_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: sprag, key: database-url}
            - {name: SPRAG_RECEIVE_ONLY, value: "true"}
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
            seccompProfile: {type: RuntimeDefault}
          lifecycle:
            # The ingress learns a moment late that a pod is going.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sprag-server
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: sprag, role: server}
---
apiVersion: v1
kind: Service
metadata:
  name: sprag
spec:
  selector: {app: sprag, role: server}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: sprag
spec:
  tls:
    - {hosts: [sprag.example.com], secretName: sprag-tls}
  rules:
    - host: sprag.example.com
      http:
        paths:
          # Let your controller take bodies of 25 MB.
          - path: /webhook
            pathType: Exact
            backend:
              service:
                name: sprag
                port: {name: http}
