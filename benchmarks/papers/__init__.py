"""Published experiments, repeated with askless. Each draws one plot for the docs."""
