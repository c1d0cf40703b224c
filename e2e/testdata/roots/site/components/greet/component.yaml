images:
  - name: greet
    files:
      - {built: "%{buildroot}/usr/bin/greet", dst: /opt/greet}
      - {built: src/greet.c, dst: /opt/greet.c}
