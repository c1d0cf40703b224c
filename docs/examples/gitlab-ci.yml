# Copy to .gitlab-ci.yml. docs/ci.md explains it.
stages: [plan, build, publish, scan, approve, promote, repository]

variables:
  # Not this project's own registry, to which every job's token can push.
  REGISTRY_HOST: registry.example.com
  STAGING: $REGISTRY_HOST/staging
  PRODUCTION: $REGISTRY_HOST/caas
  YUM_URL: https://rpms.example.com/caas
  RELEASE: $CI_COMMIT_TAG
  SUPPORTED: "2027.1 2027.2" # The newest release of each line that you support.
  # Parts are too large for artifacts, so they go to the project's generic packages, and only their digests are artifacts.
  PACKAGES: $CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic
  GIT_SUBMODULE_STRATEGY: recursive

default:
  image: buildpack-deps:bookworm
  before_script:
    # Every job fetches your own build, and never takes it from a cache or another job.
    - |
      tools=$(mktemp -d)
      curl -fsSL -o "$tools/caasrel" https://tools.example.com/caasrel
      echo "PUT_ITS_SHA256_HERE  $tools/caasrel" | sha256sum -c || exit 1
      chmod +x "$tools/caasrel"
      export PATH="$tools:$PATH"
    # This user can only pull, except in the environments that have their own.
    - |
      export DOCKER_CONFIG="$(mktemp -d)"
      auth=$(printf %s "$REGISTRY_USER:$REGISTRY_PASSWORD" | base64 -w0)
      printf '{"auths":{"%s":{"auth":"%s"}}}' "$REGISTRY_HOST" "$auth" > "$DOCKER_CONFIG/config.json"

.release:
  rules:
    - if: $CI_COMMIT_TAG =~ /^20/ # The tag is the release's name, such as 2027.1.

.no-checkout:
  extends: .release
  variables:
    GIT_STRATEGY: empty
    GIT_SUBMODULE_STRATEGY: none

# The first three jobs run specs, so they have no environment, and none of its secrets.
rehearse:
  stage: build
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  services:
    - {name: "registry:2", alias: registry}
  variables:
    GIT_DEPTH: "0" # --base needs the merge base.
  script:
    - caasrel check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - caasrel build --locked --dry-run --dry-run-registry registry:5000/caas --plain-http

plan:
  extends: .release
  stage: plan
  script:
    - apt-get update && apt-get install -y jq
    # A part checks only itself, so check the whole first.
    - caasrel check
    - caasrel plan --json | jq -r '.include[].component' > components.txt
  artifacts:
    paths: [components.txt]

# GitLab's matrix is fixed in this file, so each job takes every third component.
build:
  extends: .release
  stage: build
  parallel: 3
  dependencies: [plan]
  script:
    - sed -n "$CI_NODE_INDEX~${CI_NODE_TOTAL}p" components.txt > mine.txt
    - test -s mine.txt || exit 0
    - xargs -a mine.txt caasrel build --locked --no-sign --key env://COSIGN_PUB --registry "$STAGING" --out part
    - tar -cf part.tar -C part .
    - digest=$(sha256sum part.tar | cut -c1-64)
    - curl -fsS -u "job:$CI_JOB_TOKEN" -T part.tar "$PACKAGES/part-$digest/$CI_PIPELINE_ID/part.tar"
    - mkdir -p parts
    - touch "parts/$digest"
  artifacts:
    paths: [parts]

publish:
  extends: .no-checkout
  stage: publish
  environment: signing
  dependencies: [build]
  script:
    # An artifact could hold a caasrel.yaml, so work where none can be.
    - cd "$(mktemp -d)"
    # Any job of the project can replace a package, so check each against its digest.
    - |
      for file in "$CI_PROJECT_DIR"/parts/*; do
        digest=$(basename "$file")
        curl -fsSL -u "job:$CI_JOB_TOKEN" -o part.tar "$PACKAGES/part-$digest/$CI_PIPELINE_ID/part.tar"
        echo "$digest  part.tar" | sha256sum -c --strict || exit 1
        mkdir -p "parts/$digest"
        tar -xf part.tar -C "parts/$digest" --no-same-owner
      done
    - caasrel publish parts/* --name "$RELEASE" --registry "$STAGING" --bundles --key env://COSIGN_KEY --rpm-key env://RPM_KEY

# A scan runs no spec. It takes only its waivers and mirrors from the checkout.
scan:
  extends: .release
  stage: scan
  dependencies: []
  script:
    - caasrel scan "oci://$STAGING:$RELEASE" --key env://COSIGN_PUB

# Add a pipeline schedule for the default branch.
nightly:
  stage: scan
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  dependencies: []
  script:
    - for name in $SUPPORTED; do echo "oci://$PRODUCTION:$name"; done | xargs caasrel scan --key env://COSIGN_PUB

# From here on, a job needs only the registry.
approve:
  extends: .no-checkout
  stage: approve
  environment: approval # Protect it, so that only approvers can start this job.
  when: manual
  allow_failure: false
  dependencies: []
  script:
    - COSIGN_PASSWORD="$APPROVER_PASSWORD" caasrel approve "oci://$STAGING:$RELEASE" --key env://COSIGN_PUB --key env://APPROVER_KEY

promote:
  extends: .no-checkout
  stage: promote
  environment: production
  dependencies: []
  script:
    - caasrel promote "oci://$STAGING:$RELEASE" --to "$PRODUCTION" --key env://COSIGN_PUB --approved-by env://APPROVER_PUB

repository:
  extends: .no-checkout
  stage: repository
  environment: signing
  dependencies: []
  script:
    - caasrel repo "oci://$PRODUCTION:$RELEASE" --out yum --url "$YUM_URL" --key env://COSIGN_PUB --rpm-key env://RPM_KEY
    - tar -cf yum.tar yum
    - sha256sum yum.tar > yum.tar.sha256
    - curl -fsS -u "job:$CI_JOB_TOKEN" -T yum.tar "$PACKAGES/yum/$RELEASE/yum.tar"
  artifacts:
    paths: [yum.tar.sha256]
