# The local cluster's agents listen on loopback, and the offer-broker reads logs from them.
# So the two share a pod, there is one of it, and replacing it ends the running tasks.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: offer-broker
spec:
  replicas: 1
  strategy: {type: Recreate, rollingUpdate: null}
  template:
    spec:
      shareProcessNamespace: true # so that the pod's first process reaps what tasks leave behind
      containers:
        - name: offer-broker
        - name: cluster
          image: tender
          command: [tender, cluster]
          args:
            - --listen=127.0.0.1:5050
            - --data=/var/lib/tender
            - --agent=cpus:2;mem:1024
          volumeMounts:
            - {name: sandboxes, mountPath: /var/lib/tender}
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: sandboxes
          persistentVolumeClaim: {claimName: sandboxes}
        - name: tmp
          emptyDir: {}
