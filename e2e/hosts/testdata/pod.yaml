apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}}
spec:
  selector:
    matchLabels: {app: ${name}}
  template:
    metadata:
      labels: {app: ${name}}
    spec:
      nodeSelector: {kubernetes.io/hostname: ${host}}
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: ${image}
          command: [/bin/busybox, httpd, -f, -p, "8080", -h, /www]
---
apiVersion: v1
kind: Service
metadata: {name: ${name}}
spec:
  selector: {app: ${name}}
  ports: [{port: 80, targetPort: 8080}]
