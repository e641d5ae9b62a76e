"""Optimization passes. Each rewrites a Program in place."""
