apiVersion: 1
providers:
  - name: coilwatch
    type: file
    folder: Coilwatch
    options: {path: /etc/coilwatch/dashboards}
