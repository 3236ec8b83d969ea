apiVersion: apps/v1
kind: Deployment
metadata:
  name: offer-broker
  labels: {app.kubernetes.io/component: offer-broker}
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/component: offer-broker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: offer-broker}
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
            matchLabels: {app.kubernetes.io/component: offer-broker}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/component: offer-broker}
      containers:
        - name: offer-broker
          image: tender
          command: [offer-broker]
          args:
            - --listen=:7072
          env:
            - name: GOMEMLIMIT # so that Go collects garbage sooner as it nears the limit
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          envFrom:
            - configMapRef: {name: offer-broker}
          ports:
            - {name: main, containerPort: 7072}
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
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: offer-broker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: offer-broker}
---
apiVersion: v1
kind: Service
metadata:
  name: offer-broker
spec:
  selector: {app.kubernetes.io/component: offer-broker}
  ports:
    - {name: main, port: 7072, targetPort: main}
