"""A probe's rules: claims, their evidence and grades, the ledger, and what follows from it."""
