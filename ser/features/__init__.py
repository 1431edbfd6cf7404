"""Extractors: from prepared speech to named values."""
