"""One function for each stage: files in, files out."""
