"""Serves one model bundle over gRPC."""
