"""Classifiers that learn from few answers, and their blend."""
