"""Checks ergode against its peers, and races them, on a folder of NAME.stan and
NAME.json.

Each mode is a module with a `MODE`. `ergode` and `peers` run the two sides, always in
child processes.
"""
