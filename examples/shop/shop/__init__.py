"""A tiny shop, with tests that fail for reasons worth telling apart."""
