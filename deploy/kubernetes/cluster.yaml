# Two replicas and two workers, on a PostgreSQL that you provide. See docs/kubernetes.md.
apiVersion: v1
kind: Service
metadata:
  name: melonserve
spec:
  selector:
    app.kubernetes.io/name: melonserve
    app.kubernetes.io/component: replica
  ports:
    - name: http
      port: 8000
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: melonserve-replica
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: melonserve
      app.kubernetes.io/component: replica
  template:
    metadata:
      labels:
        app.kubernetes.io/name: melonserve
        app.kubernetes.io/component: replica
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's own first process then reaps orphans, as an init would.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: melonserve
              app.kubernetes.io/component: replica
      containers:
        - name: melonserve
          image: melonserve
          args: [serve]
          env:
            - name: MELONSERVE_ADMIN_KEY
              valueFrom:
                secretKeyRef: {name: melonserve, key: admin-key}
            - name: MELONSERVE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: melonserve, key: database-url}
          ports:
            - name: http
              containerPort: 8000
          # Ten minutes, since a start may have to migrate the database.
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "1"
              memory: 4Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: melonserve-replica
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: melonserve
      app.kubernetes.io/component: replica
---
# A worker listens on no port, so it has no probes. The replicas' readiness warns when none is alive.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: melonserve-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: melonserve
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: melonserve
        app.kubernetes.io/component: worker
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's own first process then reaps orphans, as an init would.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: melonserve
          image: melonserve
          args: [worker]
          env:
            - name: MELONSERVE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: melonserve, key: database-url}
          resources:
            requests:
              cpu: "1"
              memory: 4Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          emptyDir: {}
