"""Sends alerting's state to Alertmanager and Prometheus."""
