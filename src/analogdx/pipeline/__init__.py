"""One function for each stage of the work. The command, the Python API and the workflow all call these."""
