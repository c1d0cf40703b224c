stored: all-file
raw: !unsafe "{{ x }}"
raws: !unsafe ["{{ x }}", 1]
mode: 0644
flag: yes
nested: {list: "{{ [mode, flag] }}", text: "{{ mode }}"}
