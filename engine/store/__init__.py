"""The event log in Redis. Nothing is imported here: a client starts its workers before it pays for redis."""
