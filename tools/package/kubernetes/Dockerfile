# An image that holds the static binary and nothing else. docs/kubernetes.md says how to build it.
FROM scratch
COPY bpfc2c /usr/bin/bpfc2c
ENTRYPOINT ["/usr/bin/bpfc2c"]
