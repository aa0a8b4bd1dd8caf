"""Measurements that are too slow for the tests. Each is a resumable command."""
