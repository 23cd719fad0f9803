apiVersion: v1
kind: PersistentVolume
metadata: {name: volume-NUMBER}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 100Gi}
  local: {path: /run/node/volumes/NUMBER}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchFields: [{key: metadata.name, operator: In, values: [node]}]
