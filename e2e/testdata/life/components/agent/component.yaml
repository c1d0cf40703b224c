images:
  - name: agent
    base: upstream.example.com/base:1
    files:
      - {src: "https://example.com/plugin.bin", dst: /plugin.bin}
      - {src: "https://example.com/plugin.conf", dst: /plugin.conf}
