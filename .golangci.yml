version: "2"
run:
  build-tags: [e2e, hosts, install]
linters:
  enable: [errorlint, misspell, unconvert, unparam, bodyclose, nolintlint]
  settings:
    errcheck:
      # Closing what was only read, or was already checked, cannot lose anything.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
        - (*os.Root).Close
        - os.Remove
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/caasrel/caasrel]
