# Copy to .github/workflows/release.yml. docs/ci.md explains it.
name: release

on:
  pull_request:
  push:
    tags: ["20*"] # The tag is the release's name, such as 2027.1.
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

concurrency: ${{ github.workflow }}-${{ github.ref }}

env:
  STAGING: ghcr.io/example/staging
  PRODUCTION: ghcr.io/example/caas
  YUM_URL: https://rpms.example.com/caas
  RELEASE: ${{ github.ref_name }}
  SUPPORTED: "2027.1 2027.2" # The newest release of each line that you support.
  COSIGN_PUB: ${{ vars.COSIGN_PUB }}
  APPROVER_PUB: ${{ vars.APPROVER_PUB }}

jobs:
  # The first three jobs run specs, so they get no secret and cannot push.
  rehearse:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    services:
      registry:
        image: registry:2
        ports: ["5000:5000"]
    steps:
      # Every job fetches your own build, and never takes it from a cache or another job.
      - &install
        name: Install caasrel
        run: |
          tools=$(mktemp -d)
          curl -fsSL -o "$tools/caasrel" https://tools.example.com/caasrel
          echo "PUT_ITS_SHA256_HERE  $tools/caasrel" | sha256sum -c
          chmod +x "$tools/caasrel"
          echo "$tools" >> "$GITHUB_PATH"
      - uses: actions/checkout@v6
        with: {fetch-depth: 0, submodules: recursive, persist-credentials: false} # --base needs the merge base.
      - run: caasrel check --base "origin/$GITHUB_BASE_REF"
      - run: caasrel build --locked --dry-run --dry-run-registry localhost:5000/caas

  plan:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - *install
      - uses: actions/checkout@v6
        with: {submodules: recursive, persist-credentials: false}
      # A part checks only itself, so check the whole first.
      - run: caasrel check
      - id: plan
        shell: bash
        run: |
          matrix=$(caasrel plan --json | jq -c .)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    needs: plan
    name: ${{ matrix.component }} ${{ matrix.tag }}
    runs-on: ubuntu-latest
    permissions: {contents: read, packages: read}
    strategy:
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - *install
      - uses: actions/checkout@v6
        with: {submodules: recursive, persist-credentials: false}
      - &login
        uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: caasrel build "$COMPONENT" --locked --no-sign --key env://COSIGN_PUB --registry "$STAGING" --out "parts/$COMPONENT"
        env:
          COMPONENT: ${{ matrix.component }}
      - uses: actions/upload-artifact@v6
        with:
          name: part-${{ matrix.component }}
          path: parts
          include-hidden-files: true # A rendered file's name may start with a dot.
          overwrite: true # The job may be run again.

  # The other jobs run no spec.
  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: signing
    permissions: {packages: write}
    steps:
      - *install
      - *login
      - uses: actions/download-artifact@v7
        with: {pattern: part-*, path: parts, merge-multiple: true}
      - run: caasrel publish parts/* --name "$RELEASE" --registry "$STAGING" --bundles --key env://COSIGN_KEY --rpm-key env://RPM_KEY
        env:
          COSIGN_KEY: ${{ secrets.COSIGN_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
          RPM_KEY: ${{ secrets.RPM_KEY }}
          CAASREL_RPM_PASSWORD: ${{ secrets.CAASREL_RPM_PASSWORD }}

  # A scan takes only its waivers and mirrors from the checkout.
  scan:
    needs: publish
    runs-on: ubuntu-latest
    permissions: {contents: read, packages: read}
    steps:
      - *install
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - *login
      - run: caasrel scan "oci://$STAGING:$RELEASE" --key env://COSIGN_PUB

  nightly:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions: {contents: read, packages: read}
    steps:
      - *install
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - *login
      - run: for name in $SUPPORTED; do echo "oci://$PRODUCTION:$name"; done | xargs caasrel scan --key env://COSIGN_PUB

  # From here on, a job needs only the registry.
  approve:
    needs: scan
    runs-on: ubuntu-latest
    environment: approval # Give it required reviewers.
    permissions: {packages: write}
    steps:
      - *install
      - *login
      - run: caasrel approve "oci://$STAGING:$RELEASE" --key env://COSIGN_PUB --key env://APPROVER_KEY
        env:
          APPROVER_KEY: ${{ secrets.APPROVER_KEY }}
          COSIGN_PASSWORD: ${{ secrets.APPROVER_PASSWORD }}

  promote:
    needs: approve
    runs-on: ubuntu-latest
    environment: production
    permissions: {packages: write}
    steps:
      - *install
      - *login
      - run: caasrel promote "oci://$STAGING:$RELEASE" --to "$PRODUCTION" --key env://COSIGN_PUB --approved-by env://APPROVER_PUB

  repository:
    needs: promote
    runs-on: ubuntu-latest
    environment: signing
    permissions: {packages: read}
    steps:
      - *install
      - *login
      - run: caasrel repo "oci://$PRODUCTION:$RELEASE" --out yum --url "$YUM_URL" --key env://COSIGN_PUB --rpm-key env://RPM_KEY
        env:
          RPM_KEY: ${{ secrets.RPM_KEY }}
          CAASREL_RPM_PASSWORD: ${{ secrets.CAASREL_RPM_PASSWORD }}
      - uses: actions/upload-artifact@v6
        with: {name: yum, path: yum, include-hidden-files: true, overwrite: true}
