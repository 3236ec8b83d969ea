# All four programs in one image. `make image` compiles them, and builds this around them.
# Alpine brings root certificates, the user nobody, and a shell for the local cluster's tasks.
ARG BASE=docker.io/library/alpine:3.22
FROM ${BASE}
# The mode would otherwise follow the builder's umask, and could shut that user out.
COPY --chmod=755 tender job-queue launcher offer-broker /usr/local/bin/
USER 65534:65534
CMD ["tender", "--help"]
