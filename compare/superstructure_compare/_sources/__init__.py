"""What a study draws its samples from: true networks, random families of them, and real tables."""
