"""What every service process has: metrics, health, logs and an orderly end."""
