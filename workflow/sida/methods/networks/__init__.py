"""The methods that run on PyTorch."""
