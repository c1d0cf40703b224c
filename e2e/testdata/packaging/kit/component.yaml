templates: [kit.conf.in]
images:
  - name: kit
    base: scratch
    carry: kit-image.tar
    files: [{src: VERSION, dst: /VERSION}]
