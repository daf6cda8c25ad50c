"""Checking frozen labels by random draws.

The promise rests on `evidence`, `draws`, `tally` and `ledger`. `recall`, `intervals` and `subsets`
put the same test to other uses. The rest decides only what it costs.
"""
