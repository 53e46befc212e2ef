"""Tomorrow's position: its log, the bars behind it and what it means for an account."""
