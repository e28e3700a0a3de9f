"""What every layer shares: kernels, threads and time, messages."""
