"""The `mottrack` command."""
