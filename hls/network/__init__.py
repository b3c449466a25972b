"""The token network: scheduled clusters and what joins them, as plain data."""
