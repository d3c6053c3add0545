"""What a plan shows: its status, Events and metrics."""
