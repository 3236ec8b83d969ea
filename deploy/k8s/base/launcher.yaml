apiVersion: apps/v1
kind: Deployment
metadata:
  name: launcher
  labels: {app.kubernetes.io/component: launcher}
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/component: launcher}
  template:
    metadata:
      labels: {app.kubernetes.io/component: launcher}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/component: launcher}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/component: launcher}
      containers:
        - name: launcher
          image: tender
          command: [launcher]
          args:
            - --listen=:7073
          env:
            - name: GOMEMLIMIT # so that Go collects garbage sooner as it nears the limit
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          envFrom:
            - configMapRef: {name: launcher}
          ports:
            - {name: main, containerPort: 7073}
          # Only readiness depends on peers: a restart would not bring one back.
          readinessProbe:
            httpGet: {path: /readyz, port: main}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: main}
            timeoutSeconds: 3
            failureThreshold: 6
          # No preStop: nothing dials a launcher, and SIGTERM hands the lease to a standby.
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: launcher
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: launcher}
