"""The ways in which `batches.run_batches` shares out runs: for ngspice, which may crash, and for the other engines."""
