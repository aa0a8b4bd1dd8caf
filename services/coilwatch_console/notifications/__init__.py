"""Messages by e-mail and webhook, for a site with no Alertmanager."""
