"""Results as lines and heat maps."""
