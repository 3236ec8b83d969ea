# `make image` compiles tender, links the three services' names to it, and builds this around them.
# Alpine brings root certificates, the user nobody, and a shell for the local cluster's tasks.
ARG BASE=docker.io/library/alpine:3.22
FROM ${BASE}
# The mode would otherwise follow the builder's umask, and could shut that user out.
# Links stay links only when their directory is copied.
COPY --chmod=755 . /usr/local/bin/
USER 65534:65534
CMD ["tender", "--help"]
