"""Every feature, through every interface, at each size: `python -m benchmarks.speed`."""
