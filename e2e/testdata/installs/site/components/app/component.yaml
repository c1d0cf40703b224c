images:
  - name: app
    from: os
    install: [greeter]
