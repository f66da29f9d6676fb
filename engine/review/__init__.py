"""What a review needs around the machine: the change from git, what it is held to, and what came of it."""
