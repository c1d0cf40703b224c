images:
  - name: words
    carry: words.tar
    files:
      - {src: words.spec, dst: /words.spec}
