"""Checking frozen labels by random draws.

The promise rests on `evidence`, `draws` and `ledger`. The rest decides only what it costs.
"""
