# A traced job whose daemon is a sidecar (Kubernetes 1.29 or later). A sidecar is stopped after the
# job's container, and drains the queues when it is, so a killed rank keeps its last call.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  template:
    spec:
      restartPolicy: Never
      # The job and the daemon share this time. A hung job that ignores SIGTERM uses all of it.
      terminationGracePeriodSeconds: 90
      # A daemon serves one user: every container must run as the same.
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      # The daemon takes the stacks of ranks that hang, so it must see their processes.
      shareProcessNamespace: true
      volumes:
        - {name: library, emptyDir: {}}
        - {name: queues, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        - {name: shm, emptyDir: {medium: Memory}}
        - {name: logs, persistentVolumeClaim: {claimName: training-logs}}
      initContainers:
        - name: library
          image: megatrace:0.1.0
          command: [cp, /opt/megatrace/lib/libmegatrace.so, /megatrace/]
          volumeMounts:
            - {name: library, mountPath: /megatrace}
        - name: megatrace-daemon
          image: megatrace:0.1.0
          restartPolicy: Always
          env:
            # Everyone can write to an emptyDir's top, which is refused. So use a directory in it.
            - {name: MEGATRACE_QUEUE_DIR, value: /queues/private}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
          volumeMounts:
            - {name: queues, mountPath: /queues}
            - {name: logs, mountPath: /logs} # the same path as in the job's container
      containers:
        - name: train
          image: your-training-image
          command: [torchrun, --nproc-per-node=8, train.py]
          env:
            - {name: LD_PRELOAD, value: /megatrace/libmegatrace.so}
            - {name: MEGATRACE_QUEUE_DIR, value: /queues/private}
            - {name: MEGATRACE_AUTOSTART, value: "0"}
            - {name: NCCL_MEGATRACE_LOG_PATH, value: /logs/train}
            - {name: MY_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources:
            limits: {nvidia.com/gpu: 8}
          volumeMounts:
            - {name: library, mountPath: /megatrace, readOnly: true}
            - {name: queues, mountPath: /queues}
            - {name: shm, mountPath: /dev/shm}
            - {name: logs, mountPath: /logs}
