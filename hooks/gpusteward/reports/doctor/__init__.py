"""`gpusteward doctor`: finds what keeps an install from working, and the fix for each. It changes nothing."""
