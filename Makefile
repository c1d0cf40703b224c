# The real programs that the demo, the end-to-end tests and the benchmark use.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/caasrel-tools
export CAASREL_TOOLS := $(TOOLS)/bin
export CGO_ENABLED := 0

.PHONY: build test cover e2e hosts lint demo bench docs package clean

build:
	go build -o bin/caasrel ./cmd/caasrel

test:
	go test ./...

# The same tests under the race detector, which needs a C compiler. It fails if they cover too little.
cover:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 .ci/cover -race -timeout 30m

e2e:
	@.ci/tools $(TOOLS) binaries previous judges scanners kms
	go test -tags e2e -count=1 -timeout 60m ./e2e

# Deploys and upgrades four hosts in namespaces. It needs root, which AS_ROOT="sudo -E" can lend it.
# HOSTS="-keep -run Hosts/deploy" runs the first scenario, and leaves the hosts up to look into.
hosts: build
	@.ci/tools $(TOOLS) binaries
	go test -tags hosts -count=1 -timeout 3h -v -exec "$(AS_ROOT)" ./e2e/hosts $(HOSTS)

# Each checkout has a cache of its own: a shared one replays findings under another checkout's paths.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	@.ci/tools $(TOOLS) judges
	@test -z "$$(gofmt -l .)" || { gofmt -d .; exit 1; }
	go build ./...
	go vet -tags e2e,hosts ./...
	$(TOOLS)/bin/golangci-lint run

# make demo REGISTRY=localhost:5000 uses a registry of your own.
demo: build
	@.ci/tools $(TOOLS) binaries
	@go run ./e2e/demo -caasrel bin/caasrel -dir .demo -registry "$(REGISTRY)"

# It also needs rpm, buildah, docker-registry and GNU time. BENCH="-runs 1 -parts release" runs a part.
bench: build
	@.ci/tools $(TOOLS) binaries judges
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
