"""The paper's sparse labels: key frames out, annotations in, and SAM2 between them."""
