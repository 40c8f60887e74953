# The agent on every Linux node. docs/kubernetes.md says what each privilege is for.
apiVersion: v1
kind: Namespace
metadata:
  name: bpfc2c
  labels:
    # The stricter Pod Security Standards allow neither hostPID nor these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
# The agent serves every client outside its own pod, so this decides who may read.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bpfc2c
  namespace: bpfc2c
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
          podSelector:
            matchLabels:
              app.kubernetes.io/name: prometheus
      ports:
        - port: 9742
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bpfc2c
  namespace: bpfc2c
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bpfc2c
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bpfc2c
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9742"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: agent
          image: registry.example/bpfc2c:latest
          args:
            - agent
            - --listen=0.0.0.0:9742
            - --history=/var/lib/bpfc2c
            - --memory-limit=512M
          ports:
            - name: metrics
              containerPort: 9742
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            initialDelaySeconds: 30
            periodSeconds: 30
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            # This counts the BPF maps, and the worker that --memory-limit bounds.
            limits:
              memory: 1Gi
          securityContext:
            # Kubernetes gives capabilities to no other user.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN for nodes where kernel.perf_event_paranoid is 3 or more.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, IPC_LOCK]
            seccompProfile:
              type: RuntimeDefault
            # The default profiles of AppArmor and SELinux hide other processes' mappings.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: history
              mountPath: /var/lib/bpfc2c
            - name: container-names
              mountPath: /var/log/containers
              readOnly: true
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
      volumes:
        - name: history
          emptyDir:
            sizeLimit: 512Mi
        # It holds only links. The logs that they lead to are not mounted.
        - name: container-names
          hostPath:
            path: /var/log/containers
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
