"""Front ends: pixels to local features."""
