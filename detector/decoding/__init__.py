"""Decoding: any supported file to upright RGB pixels, at no more size than is needed."""
