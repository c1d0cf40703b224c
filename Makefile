# The real programs that the demo, the end-to-end tests and the benchmark use.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/caasrel-tools
export CAASREL_TOOLS := $(TOOLS)/bin
export CGO_ENABLED := 0

# `make lint` vets. The vet of `go test` has other flags, so it would read every dependency again.
GO_TEST := go test -vet=off

.PHONY: build tools test race e2e hosts hosts-root release-check lint demo bench docs package clean

build:
	go build -o bin/caasrel ./cmd/caasrel

tools:
	@.ci/tools $(TOOLS) binaries previous ansible etcd-3.5 containerd-2 judges scanners osv kms

# With COVER=1, as in CI, it is slower, and also fails if the tests cover too little.
test:
	$(if $(COVER),.ci/cover -vet=off,$(GO_TEST) ./...)

# The race detector needs a C compiler. A program under it sleeps a second at its end, unless told not to.
WITH_RACE := CGO_ENABLED=1 GORACE=atexit_sleep_ms=0

# RACE="-exec true" compiles the tests, and runs none.
race:
	packages=$$(.ci/race-packages) && $(WITH_RACE) $(GO_TEST) -race $(RACE) $$packages

# Many of these tests wait for a retry or a server, so more run at once than two cores would suggest.
e2e: tools
	$(GO_TEST) -tags e2e -count=1 -parallel 4 -timeout 30m ./e2e

# Deploys and upgrades four hosts in namespaces. It needs root, which AS_ROOT="sudo -E" can lend it.
# HOSTS="-keep -run Hosts/deploy" runs the first scenario, and leaves the hosts up to look into.
# HOSTS=-years takes a cluster of the last release through upgrades and disasters.
hosts: build
	@.ci/tools $(TOOLS) binaries previous ansible etcd-3.5 containerd-2
	$(GO_TEST) -tags hosts -count=1 -timeout 3h -v -exec "$(AS_ROOT)" ./e2e/hosts $(HOSTS)

# Makes the hosts' Debian root, and from it the builder image that the tests of build roots need.
hosts-root:
	@.ci/tools $(TOOLS) binaries previous ansible etcd-3.5 containerd-2
	$(GO_TEST) -tags hosts -count=1 -timeout 30m -run '^$$' -exec "$(AS_ROOT)" ./e2e/hosts

# What takes too long for CI: every test under the race detector, a clean install, and the long
# scenarios on hosts. With CI set, a missing tool fails a test and does not skip it.
release-check: export CI := true
release-check:
	@.ci/tools $(TOOLS) binaries judges osv
	$(WITH_RACE) $(GO_TEST) -race -timeout 30m ./...
	$(GO_TEST) -tags e2e,install -count=1 -timeout 30m -run TestInstallingCaasrel ./e2e
	$(MAKE) hosts HOSTS=-years

# Each checkout has a cache of its own: a shared one replays findings under another checkout's paths.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	@.ci/tools $(TOOLS) judges
	@test -z "$$(gofmt -l .)" || { gofmt -d .; exit 1; }
	go build ./...
	go vet -tags e2e,hosts,install ./...
	$(TOOLS)/bin/golangci-lint run

# make demo REGISTRY=localhost:5000 uses a registry of your own.
demo: build
	@.ci/tools $(TOOLS) binaries
	@go run ./e2e/demo -caasrel bin/caasrel -dir .demo -registry "$(REGISTRY)"

# It also needs rpm, buildah, bubblewrap 0.11, docker-registry, GNU time and `make hosts-root`. BENCH="-runs 1 -parts release" runs a part.
bench: build
	@.ci/tools $(TOOLS) binaries judges osv
	@test -x $(TOOLS)/bin/nfpm || GOBIN=$(TOOLS)/bin go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
	@go run ./e2e/bench -caasrel bin/caasrel $(BENCH)

docs:
	go test ./cmd/caasrel -run 'Help|Schemas' -rewrite

# It signs and pushes as CAASREL_KEY, CAASREL_RPM_KEY and CAASREL_REGISTRY say.
package:
	go build -ldflags "-s -w -X main.version=$$(sed -n 's/^Version: *//p' packaging/caasrel.spec)" -o bin/caasrel ./cmd/caasrel
	bin/caasrel -C packaging build --out ../dist

clean:
	rm -rf bin dist .demo
