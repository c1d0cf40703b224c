images:
  - name: app
    files:
      - {src: content.txt, dst: /content.txt}
