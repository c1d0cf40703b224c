images:
  - name: os
    base: bases.example.com/words:1-1
    install: [libc]
