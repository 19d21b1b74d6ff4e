"""Training of the network behind the `learned` front end. Only this package imports PyTorch."""
