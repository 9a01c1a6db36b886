"""Reading and validating the YAML files that users edit: circuit files, study files and the workflow's config."""
