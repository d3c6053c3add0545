"""`gpusteward doctor`: what stands in the way of an install, each with its fix. It only reads, and sends dry runs."""
