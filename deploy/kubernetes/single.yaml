# One pod, with SQLite on a volume of its own. See docs/kubernetes.md.
apiVersion: v1
kind: Service
metadata:
  name: melonserve
spec:
  selector:
    app.kubernetes.io/name: melonserve
    app.kubernetes.io/component: server
  ports:
    - name: http
      port: 8000
      targetPort: http
---
# Unlike a Deployment, a StatefulSet never starts a pod beside the one that it replaces.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: melonserve
spec:
  # A second pod would have a second database. For more, use cluster.yaml.
  replicas: 1
  serviceName: melonserve
  selector:
    matchLabels:
      app.kubernetes.io/name: melonserve
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: melonserve
        app.kubernetes.io/component: server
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
        fsGroup: 10001
        # Otherwise each start would open the database's files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: melonserve
          image: melonserve
          args: [serve]
          env:
            - name: MELONSERVE_ADMIN_KEY
              valueFrom:
                secretKeyRef: {name: melonserve, key: admin-key}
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
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
