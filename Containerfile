# `make image` compiles tender, links the three services' names to it, and builds this around them.
# Alpine brings root certificates, the user nobody, and a shell for the local cluster's tasks.
ARG BASE=docker.io/library/alpine:3.22
FROM ${BASE}
# Links stay links only when their directory is copied. Docker without BuildKit has no --chmod, so `make image` sets the mode.
COPY . /usr/local/bin/
USER 65534:65534
CMD ["tender", "--help"]
