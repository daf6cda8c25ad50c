"""Choosing the questions that teach most."""
