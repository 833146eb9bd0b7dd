"""Model folders, and running their networks on a CPU or CUDA."""
