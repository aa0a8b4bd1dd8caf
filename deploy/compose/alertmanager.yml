# Alerts show on Alertmanager's page, and go nowhere else until the receiver has a destination.
route:
  receiver: control-room
  group_by: [alertname, asset]

receivers:
  - name: control-room
