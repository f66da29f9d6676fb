"""The dashboard: our pages and RQ's, on one server on loopback."""
