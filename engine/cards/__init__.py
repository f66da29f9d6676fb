"""The gate for another agent's artifacts: probing a card or a diff, and checking a card's ledger."""
