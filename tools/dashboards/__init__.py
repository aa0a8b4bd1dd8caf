"""The Grafana dashboards, built from Grafana's own typed model of them."""
