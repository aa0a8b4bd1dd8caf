"""The HTTP server: routes, access control and users."""
