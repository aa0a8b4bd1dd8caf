"""Simulates transformers, and trains, evaluates and exports the models."""
