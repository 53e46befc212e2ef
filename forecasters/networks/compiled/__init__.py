"""The built-in networks in numba, with BLAS for their products: several times torch's speed on a CPU.

Activations are (feature, lane), with a lane for each sample of the batch, so that every loop runs along vectors.
"""
