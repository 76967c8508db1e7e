"""Muster alone, at sizes that need a synthetic API server."""
