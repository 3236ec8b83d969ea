apiVersion: apps/v1
kind: Deployment
metadata:
  name: job-queue
  labels: {app.kubernetes.io/component: job-queue}
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/component: job-queue}
  template:
    metadata:
      labels: {app.kubernetes.io/component: job-queue}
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
            matchLabels: {app.kubernetes.io/component: job-queue}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/component: job-queue}
      containers:
        - name: job-queue
          image: tender
          command: [job-queue]
          args:
            - --listen=:7070
            - --control-listen=:7071
          env:
            - name: GOMEMLIMIT # so that Go collects garbage sooner as it nears the limit
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          envFrom:
            - configMapRef: {name: job-queue}
          ports:
            - {name: main, containerPort: 7070}
            - {name: control, containerPort: 7071}
          # Only readiness depends on peers: a restart would not bring one back.
          readinessProbe:
            httpGet: {path: /readyz, port: main}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: main}
            timeoutSeconds: 3
            failureThreshold: 6
          # SIGTERM closes every connection at once, so new ones must already go elsewhere.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: job-queue
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: job-queue}
---
apiVersion: v1
kind: Service
metadata:
  name: job-queue
spec:
  selector: {app.kubernetes.io/component: job-queue}
  ports:
    - {name: main, port: 7070, targetPort: main}
---
# Apart, so that exposing the API does not expose this.
apiVersion: v1
kind: Service
metadata:
  name: job-queue-control
spec:
  selector: {app.kubernetes.io/component: job-queue}
  ports:
    - {name: control, port: 7071, targetPort: control}
