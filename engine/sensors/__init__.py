"""What raises claims without a model."""
