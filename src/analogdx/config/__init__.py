"""The YAML files that users edit."""
