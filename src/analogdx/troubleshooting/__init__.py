"""Troubleshooting a board from any readings at any test points, and choosing the next one to take."""
