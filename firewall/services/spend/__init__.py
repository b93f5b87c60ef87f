"""Prices, the ledger of charges, and runs."""
