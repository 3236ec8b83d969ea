apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sandboxes
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 2Gi}
