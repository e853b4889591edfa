"""Runners for test suites that other people wrote."""
