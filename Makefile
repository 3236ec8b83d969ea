# Generators and linters are pinned under tools/, each in a module of its own so
# that their dependencies meet neither the product's nor each other's.
TOOLS := $(CURDIR)/.bin
# Quicker to compile, for what is run briefly or not at all.
UNTUNED := -gcflags='all=-l -dwarf=false' -ldflags=-w
PYTHON_API := python/tender-client/src/tender/api.py
GENERATED := gen services/job-queue/internal/store/db $(PYTHON_API) $(addprefix docs/reference/,api.md cli.md job-spec.md servers.md)
# The commit of the last release.
RELEASED := 3ea9c371c7d4227c00697756589df63862c2f2ff

.PHONY: build release image protos python-packages test test-python test-snakemake test-race test-zookeeper test-pgbouncer test-s3 test-systemd test-spark test-monitoring test-ui test-kubernetes test-upgrade test-mesos test-spark-mesos test-kubelet fuzz chaos chaos-properties chaos-simulation chaos-processes bench bench-traces lint lint-python generate record-release check-generated

# Without cgo, since agents run these programs inside any image.
build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

# Archives and checksums in dist/. RELEASE_FLAGS=--snapshot takes a commit that has no tag.
release: .bin/goreleaser.stamp
	$(TOOLS)/goreleaser/bin/goreleaser release --clean $(RELEASE_FLAGS)

# Podman and buildah add localhost/ to a bare name, and Docker does not.
IMAGE ?= localhost/tender:dev
BUILDER ?= docker

# GOARCH chooses another architecture, and IMAGE_FLAGS='--build-arg BASE=NAME' another base.
image:
	CGO_ENABLED=0 GOOS=linux go build -trimpath -buildvcs=true -ldflags '-s -w' -o bin/image/ ./cmd/tender
	chmod 755 bin/image bin/image/tender # whatever the umask, since the image runs as nobody
	for name in job-queue launcher offer-broker; do ln -sf tender bin/image/$$name; done
	$(BUILDER) build --platform linux/$$(go env GOARCH) --file Containerfile --tag $(IMAGE) $(IMAGE_FLAGS) bin/image

# The public protos and those that they import, for protoc.
PROTOS ?= bin/protos
protos: .deps/stamp
	mkdir -p "$(PROTOS)/tender"
	cp -R .deps/buf .deps/google "$(PROTOS)"
	cp -R proto/tender/v1 "$(PROTOS)/tender"

# Uncached, since Go cannot see that e2e depends on the binaries that it builds.
test:
	go test -count=1 -parallel 4 -timeout 15m ./... ./bench/...

# The race detector is several times slower, so it gets the packages that have goroutines, and
# the programs in the chaos test and two of the CLI's stories.
test-race:
	go test -race -count=1 -parallel 4 -timeout 20m $$(go list ./client/... ./cmd/... ./executor/... ./internal/... ./services/... | grep -v '/internal/core/\|/simulation$$')
	go test -race -count=1 -run 'TestChaos|TestCLI/^(run|map)$$' ./e2e

test-zookeeper:
	go test -count=1 -tags zookeeper -run ZooKeeper ./services/offer-broker

test-pgbouncer:
	go test -count=1 -tags pgbouncer -run PgBouncer ./services/job-queue

# Outputs and logs on a real S3 server.
test-s3: .bin/seaweedfs.stamp
	PATH=$(TOOLS)/seaweedfs/bin:$$PATH go test -count=1 -tags s3 -run S3 ./e2e

# The times of cron expressions, beside those of `systemd-analyze calendar`.
test-systemd:
	go test -count=1 -tags systemd -run Systemd ./internal/core/schedule

# Real spark-submit, and real drivers.
test-spark: .bin/spark.stamp
	PATH=$(TOOLS)/spark/bin:$$PATH go test -count=1 -tags spark,browser -run RealSpark ./e2e ./services/job-queue/internal/ui

# The packages as pip installs them, and a server for their tests.
PYTHON_PACKAGES := $(addprefix ./python/,tender-client airflow-provider-tender snakemake-executor-plugin-tender)
python-packages: .bin/airflow.stamp
	rm -rf bin/python
	$(TOOLS)/airflow/bin/pip install --quiet --no-index --no-build-isolation --no-deps --target bin/python $(PYTHON_PACKAGES)
	go build -o bin/python/bin/ ./cmd/tender

PYTEST = PATH="$(CURDIR)/bin/python/bin:$(TOOLS)/airflow/bin:$$PATH" PYTHONPATH="$(CURDIR)/bin/python" $(TOOLS)/airflow/bin/pytest $(PYTEST_FLAGS)

# The Python client, the operator in real Airflow, and the protos in real protoc.
test-python: python-packages
	$(PYTEST) python/tests --ignore python/tests/test_snakemake.py

# The plugin in real Snakemake, which conda-forge lacks.
test-snakemake: python-packages
	@test -n "$(SNAKEMAKE)" || { echo "Give SNAKEMAKE=PATH, the snakemake command of version 9."; exit 1; }
	SNAKEMAKE="$(SNAKEMAKE)" $(PYTEST) python/tests/test_snakemake.py

test-monitoring: .bin/promtool
	$(TOOLS)/promtool check rules deploy/monitoring/alerts.yaml
	$(TOOLS)/promtool test rules deploy/monitoring/alerts_test.yaml
	PATH=$(TOOLS):$$PATH go test -count=1 -tags promtool -run Promtool ./e2e

# The web UI, in headless Chromium.
test-ui:
	go test -count=1 -timeout 20m -tags browser ./services/job-queue/internal/ui

# The manifests on a real API server, and the services as the manifests start them and Prometheus finds them.
test-kubernetes: .bin/kubernetes.stamp .bin/prometheus.stamp
	PATH=$(TOOLS)/kubernetes/bin:$(TOOLS)/prometheus/bin:$$PATH go test -count=1 -tags kubernetes -run Kubernetes ./e2e

# This release on what the last one stored, and beside its services.
test-upgrade: .bin/released-$(RELEASED)/stamp
	go test -count=1 -tags upgrade -run Upgrade ./e2e -upgrade.from $(TOOLS)/released-$(RELEASED)

# The end-to-end tests on real Mesos and Docker, as root. MESOS is the directory of mesos-master and mesos-agent.
DOCKER_SOCKET ?= /var/run/docker.sock
test-mesos:
	@test -n "$(MESOS)" || { echo "Give MESOS=DIR, the directory of mesos-master and mesos-agent."; exit 1; }
	TENDER_E2E_MESOS=$(MESOS) TENDER_E2E_DOCKER=$(DOCKER_SOCKET) go test -count=1 -timeout 60m -tags mesos ./e2e
	TENDER_E2E_MESOS=$(MESOS) go test -count=1 -tags mesos,browser -run RealMesos ./services/job-queue/internal/ui

# SparkPi's executors on real Mesos. LIBMESOS is a libmesos with JNI.
test-spark-mesos: .bin/spark.stamp
	@test -n "$(LIBMESOS)" || { echo "Give MESOS=DIR, LIBMESOS=FILE and SPARK_EXAMPLES=JAR."; exit 1; }
	PATH=$(TOOLS)/spark/bin:$$PATH TENDER_E2E_MESOS=$(MESOS) TENDER_E2E_LIBMESOS=$(LIBMESOS) TENDER_E2E_SPARK_EXAMPLES=$(SPARK_EXAMPLES) \
		go test -count=1 -timeout 30m -tags spark,mesos -run SparkExecutors ./e2e

# The image and both overlays on a real node, as root.
test-kubelet: image .bin/kubernetes.stamp .bin/coredns.stamp
	PATH=$(TOOLS)/kubernetes/bin:$(TOOLS)/coredns/bin:$$PATH TENDER_E2E_MESOS=$(MESOS) go test -count=1 -timeout 30m -tags kubernetes,kubelet -run Kubelet ./e2e

# Each parser's fuzzer in turn. `make test` runs their seeds, and what they have found.
FUZZ_TIME ?= 30s
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) || exit; \
	done

# The randomised tests, at length and with a fresh seed. Make prints each command with
# its seed, and that command replays it. So does `make chaos SEED=N`.
ifndef SEED
SEED := $(shell od -An -N4 -tu4 /dev/urandom | tr -d ' ')
endif
PROPERTY_PACKAGES = $(shell go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/pgregory.net\/rapid/ {print $$1}')

chaos: chaos-properties chaos-simulation chaos-processes

chaos-properties:
	go test -count=1 -timeout 60m $(PROPERTY_PACKAGES) -rapid.checks 2000 -rapid.seed $(SEED)

chaos-simulation:
	go test -count=1 -timeout 60m ./services/launcher/internal/simulation -seeds 20000 -first-seed $(SEED)

# With MESOS, as for test-mesos, this one runs on real Mesos.
FAULTS ?= 200
chaos-processes:
	TENDER_E2E_MESOS=$(MESOS) go test -count=1 -timeout 120m -run TestChaos -v ./e2e -chaos.faults $(FAULTS) -chaos.tasks 10000 -chaos.seed $(SEED)

bench: .bin/released-$(RELEASED)/stamp
	go run ./bench/speed -mesos "$(MESOS)" -released $(TOOLS)/released-$(RELEASED) -workflows "$(WORKFLOWS)" -plot docs/design/performance.svg

bench-traces:
	go run ./bench/replay -traces "$(TRACES)" -plot docs/design/fairness-and-waits.svg

lint: .bin/lint.stamp .bin/buf.stamp .deps/stamp
	go vet -tags zookeeper,pgbouncer,s3,systemd,spark,promtool,browser,kubernetes,kubelet,upgrade,mesos ./...
	GOOS=darwin go build $(UNTUNED) ./cmd/...
	go mod tidy -diff
	go -C bench mod tidy -diff
	$(TOOLS)/golangci-lint run --allow-parallel-runners ./... ./bench/...
	cd tools/protogen && GOWORK=off $(TOOLS)/golangci-lint run --allow-parallel-runners ./...
	$(TOOLS)/buf lint
	$(TOOLS)/buf breaking proto --against proto/released.binpb.gz --exclude-imports
	$(TOOLS)/buf format --diff --exit-code proto

lint-python: .bin/python.stamp .bin/airflow.stamp
	$(TOOLS)/python/bin/ruff check --no-cache examples python
	$(TOOLS)/python/bin/ruff format --no-cache --check python
	cd python && $(TOOLS)/python/bin/mypy --cache-dir /dev/null --python-executable $(TOOLS)/airflow/bin/python */src
	$(TOOLS)/python/bin/mypy --cache-dir /dev/null --disallow-untyped-defs --ignore-missing-imports examples

generate: .bin/buf.stamp .bin/sqlc.stamp .deps/stamp
	$(TOOLS)/buf generate
	rm -rf services/job-queue/internal/store/db
	$(TOOLS)/sqlc generate --file services/job-queue/internal/store/sqlc.yaml
	go build -o bin/manual/ ./cmd/tender ./tools/manual ./tools/pytypes
	$(TOOLS)/buf build proto --output - | bin/manual/manual bin/manual/tender docs/reference
	$(TOOLS)/buf build proto --output - | bin/manual/pytypes > $(PYTHON_API)

# Run at each release: lint then holds later protos to these. Set RELEASED too.
record-release: .bin/buf.stamp .deps/stamp
	$(TOOLS)/buf build proto --exclude-source-info --output proto/released.binpb.gz

check-generated: generate
	@git add --intent-to-add $(GENERATED)
	@git diff --exit-code --stat -- $(GENERATED) || \
		{ echo "Generated files are stale: run 'make generate' and commit them."; exit 1; }

# A shallow clone has to fetch the commit.
.bin/released-%/stamp:
	git cat-file -e $* || git fetch --depth 1 origin $*
	mkdir -p $(@D)/source
	git archive $* | tar -x -C $(@D)/source
	cd $(@D)/source && go build -buildvcs=false -ldflags='-s -w' -o ../ ./cmd/...
	rm -r $(@D)/source
	@touch $@

.bin/spark.stamp:
	@command -v micromamba >/dev/null || { echo "Spark is installed with micromamba, which is not on the PATH."; exit 1; }
	micromamba create --yes --quiet --prefix $(TOOLS)/spark --override-channels --channel conda-forge pyspark=3.5.5 openjdk=17
	@touch $@

# Unpacked and not installed, since Debian's package would start a server.
.bin/promtool:
	mkdir -p $(TOOLS)/deb
	cd $(TOOLS)/deb && apt-get download prometheus && dpkg-deb --extract prometheus_*.deb . && mv usr/bin/promtool ..
	rm -r $(TOOLS)/deb

.bin/seaweedfs.stamp:
	$(call conda,seaweedfs,seaweedfs=4.18)

# Debian's cannot discover pods, and this one has no promtool.
.bin/prometheus.stamp:
	$(call conda,prometheus,prometheus=2.34)

.bin/kubernetes.stamp:
	$(call conda,kubernetes,kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4)

.bin/coredns.stamp:
	$(call conda,coredns,coredns=1.8)

.bin/python.stamp:
	$(call conda,python,ruff=0.16 mypy=2.3)

.bin/airflow.stamp:
	$(call conda,airflow,python=3.12 apache-airflow-core=3.1.8 sqlalchemy=2.0 libprotobuf=6.33 grpcio=1.80 pytest=9.1 pip=26 hatchling=1.32)

.bin/goreleaser.stamp:
	$(call conda,goreleaser,goreleaser=2.11)

# Installs packages of conda-forge under .bin/NAME: $(call conda,NAME,PACKAGES).
define conda
@command -v micromamba >/dev/null || { echo "This needs micromamba, to install $(1), and it is not on the PATH."; exit 1; }
micromamba create --yes --quiet --prefix $(TOOLS)/$(1) --override-channels --channel conda-forge $(2)
@touch $@
endef

.bin/%.stamp: tools/%/go.mod
	cd tools/$* && GOWORK=off CGO_ENABLED=0 GOBIN=$(TOOLS) go install $(UNTUNED) tool
	@touch $@

.deps/stamp: .bin/protogen.stamp
	$(TOOLS)/protodeps .deps
	@touch $@
