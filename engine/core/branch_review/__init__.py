"""A review: requirements, and a change that someone else made. It runs the tests, probes and decides."""
