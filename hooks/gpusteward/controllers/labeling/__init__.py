"""Labels GPU nodes by NVIDIA's rules, so that its operands land on them."""
