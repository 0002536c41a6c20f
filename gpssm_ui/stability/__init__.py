"""The stability page."""
