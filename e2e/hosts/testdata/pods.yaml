apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
spec:
  nodeName: m2
  containers:
    - name: web
      image: ${image}
      command: [/bin/busybox, httpd, -f, -p, "8080", -h, /www]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  nodeName: w1
  containers:
    - name: client
      image: ${image}
      command: [/bin/busybox, sleep, "86400"]
