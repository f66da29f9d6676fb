"""What code runs and research share: a plan of units, which is probed, revised, split and rolled back."""
