"""From one call to jobs, and their running on workers."""
